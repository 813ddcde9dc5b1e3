"""Recording a team's torch calls on one release, and making the same calls on two.

A recorded call is a case: a few lines of Python that set `result`, and the tensors that they use.
The same lines are replayed, shrunk and written as a draft.
"""
