from harness._rules.printed_warnings import warning_key, warnings_in

OUTPUT = """\
/a/b.py:12: FutureWarning: `save_state_dict` is deprecated
  warnings.warn(
[rank1]:[W1225 16:02:37.69 reducer.cpp:125] Warning: 3 unused parameters (function operator())
[W reducer.cpp:125] Warning: 4 unused parameters (function operator())
[rank0]:W1225 16:03:40.749000 2707 torch/_logging/_internal.py:1154] ignored in /tmp/x1/y
[E1225 16:02:37.69 socket.cpp:1] an error
Warning: the script's own words
"""


def test_warnings_are_found_once_and_without_their_place():
    assert warnings_in(OUTPUT) == (
        "FutureWarning: `save_state_dict` is deprecated",
        "Warning: 3 unused parameters",
        "ignored in /tmp/x1/y",
    )


def test_the_gist_leaves_out_what_differs_between_runs():
    assert (
        warning_key("in /tmp/ab/c at 0x7fab, step 1")
        == warning_key("in /srv/d at 0x10, step 20")
        != warning_key("in")
    )
