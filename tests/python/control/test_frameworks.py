"""The wrappers for JAX and PyTorch, against central differences of every entry, quaternions included."""

import condyle as cd
import numpy as np
import pytest

BIRD = cd.Skeleton(
    [
        cd.Body("trunk", joint=cd.Free(), mass=2, inertia=(0.1, 0.2, 0.25)),
        cd.Body("wing", "trunk", joint=cd.Ball(damping=0.1), mass=1, com=(0.3, 0, 0), inertia=(0.02,) * 3),
        cd.Body(
            "tip",
            "wing",
            joint=cd.Hinge((0, 1, 0), stiffness=1),
            mass=0.5,
            com=(0.1, 0, 0),
            inertia=(0.01,) * 3,
        ),
    ],
    servos=[cd.Servo("flap", "tip", kp=2)],
)
RANDOM = np.random.default_rng(0)
#: Two starts share the rest.
ARRAYS = [
    np.array([BIRD.random_q(0), BIRD.random_q(1)]),
    RANDOM.normal(size=10),
    0.1 * RANDOM.normal(size=(4, 10)),
    np.array([0.3]),
    np.array([1.0, 1.2]),
    np.array([0.3, 0.02, 0]),
]
WEIGHTS = RANDOM.normal(size=(2, 5, 12)), RANDOM.normal(size=(2, 5, 10))


def states(rollout, q, v, tau, u, mass, com):
    return rollout(BIRD, q, v, tau, u=u, dt=0.01, parameters={"wing.mass": mass, "wing.com": com})


def cost(*arrays):
    runs = states(cd.Skeleton.rollout, *arrays)
    return (runs.q * WEIGHTS[0]).sum() + (runs.v * WEIGHTS[1]).sum()


@pytest.fixture(scope="module")
def wanted():
    def slope(index, entry):
        shift = np.zeros(ARRAYS[index].shape)
        shift[entry] = 1e-6
        ahead, behind = (
            [*ARRAYS[:index], ARRAYS[index] + each, *ARRAYS[index + 1 :]] for each in (shift, -shift)
        )
        return (cost(*ahead) - cost(*behind)) / 2e-6

    return [
        np.reshape([slope(k, at) for at in np.ndindex(each.shape)], each.shape)
        for k, each in enumerate(ARRAYS)
    ]


def test_jax_differentiates_compiles_and_maps(wanted):
    jax = pytest.importorskip("jax")

    def total(*arrays):
        q, v = states(cd.jax.rollout, *arrays)
        return (q * WEIGHTS[0]).sum() + (v * WEIGHTS[1]).sum()

    for is_double, error in ((True, 1e-5), (False, 1e-3)):
        with jax.enable_x64(is_double):
            value, slopes = jax.jit(jax.value_and_grad(total, range(6)))(*ARRAYS)
            assert float(value) == pytest.approx(cost(*ARRAYS), rel=error)
            for got, other in zip(slopes, wanted, strict=True):
                assert np.abs(np.asarray(got) - other).max() < error * np.abs(other).max()
    masses = np.array([[1.0, 1.2], [2, 3]])
    mapped = jax.vmap(jax.grad(lambda mass: total(*ARRAYS[:4], mass, ARRAYS[5])))(masses)
    assert np.asarray(mapped[0]) == pytest.approx(wanted[4], rel=1e-3)
    with pytest.raises(cd.InputError, match="must end in the shapes"):
        cd.jax.rollout(BIRD, ARRAYS[0], np.zeros(3), dt=0.01, steps=2)


def test_pytorch_differentiates(wanted):
    torch = pytest.importorskip("torch")
    for kind, error in ((torch.float64, 1e-5), (torch.float32, 1e-3)):
        tensors = [torch.tensor(each, dtype=kind, requires_grad=True) for each in ARRAYS]
        q, v = states(cd.torch.rollout, *tensors)
        assert q.dtype == kind
        ((q * torch.tensor(WEIGHTS[0])).sum() + (v * torch.tensor(WEIGHTS[1])).sum()).backward()
        for tensor, other in zip(tensors, wanted, strict=True):
            assert np.abs(tensor.grad.numpy() - other).max() < error * np.abs(other).max()
