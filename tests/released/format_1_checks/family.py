from hypothesis import strategies as st

CALLS = ["torch.clamp"]


@st.composite
def cases(draw, call):
    size = draw(st.integers(1, 4))
    code = f"""
x = torch.ones({size}, requires_grad=True)
torch.clamp(x, max=1.0).sum().backward()
got, expected = x.grad, torch.ones({size})
"""
    return {"code": code, "ranks": 1, "traits": ["a value on the bound"]}
