# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "torch.hub.load asks on standard input before it fetches a new repository"
# source = "torch/hub.py, 2.9.1 against 2.13.0"
# reach = "some"
# kind = "change"
# fidelity = "analogue"
# ranks = 1
# tags = ["hub"]
#
# [[tool.repro.symptom]]
# raises = "EOFError"
# match = "EOF when reading a line"
#
# [[tool.repro.remedy]]
# summary = "Pass trust_repo=True, for a repository that you trust"
# args = ["--trust"]
#
# [[tool.repro.trigger]]
# uses = 'torch.hub.load(trust_repo=absent, source=absent or "github")'
# when = "the repository is not cached or trusted yet, and its owner is not pytorch, facebookresearch, facebookincubator or fairinternal"
#
# [[tool.repro.trigger]]
# uses = "torch.hub.{list,help}(trust_repo=absent)"
# when = "the repository is not cached or trusted yet, and its owner is not pytorch, facebookresearch, facebookincubator or fairinternal"
#
# [tool.repro.in_reports]
# needs = '_check_repo_is_trusted'
# ///
"""An unattended job with an empty hub cache raises EOFError, or waits for an answer.

The default of trust_repo went from a warning to a question. A machine that has the repository
cached is not asked. Here an opener in the process stands in for GitHub, so nothing is downloaded.
"""

import email
import io
import sys
import urllib.request
import urllib.response
import zipfile

import torch


class GitHub(urllib.request.BaseHandler):
    def default_open(self, request):
        body = io.BytesIO()
        with zipfile.ZipFile(body, "w") as archive:
            archive.writestr("models-main/", "")
            archive.writestr("models-main/hubconf.py", "from torch.nn import Identity")
        body.seek(0)
        return urllib.response.addinfourl(body, email.message_from_string(""), request.full_url)


opener = urllib.request.OpenerDirector()
opener.add_handler(GitHub())
urllib.request.install_opener(opener)
sys.stdin = io.StringIO()  # as under a batch scheduler
torch.hub.set_dir("hub")

if "--trust" in sys.argv:
    model = torch.hub.load("team/models:main", "Identity", skip_validation=True, trust_repo=True)
else:
    model = torch.hub.load("team/models:main", "Identity", skip_validation=True)
assert model(3) == 3
