import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from gfmdask.analysis.networks.network import Layer, Network


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def layer(outputs, inputs, taps, **options):
    return Layer(noise(outputs, inputs, taps) / inputs, noise(outputs), **options)


def small_network():
    return Network(
        [
            layer(24, 5, 5, stride=2),
            layer(24, 24, 3, dilation=3, residual=True),
            layer(32, 24, 3, stride=2),
            layer(3, 32, 1, relu=False),
        ]
    )


@given(
    length=st.integers(1, 40),
    inputs=st.integers(1, 20),
    outputs=st.integers(1, 35),
    taps=st.sampled_from([1, 3, 5]),
    dilation=st.integers(1, 9),
    stride=st.integers(1, 3),
    relu=st.booleans(),
)
def test_a_layer_agrees_with_scipy(length, inputs, outputs, taps, dilation, stride, relu):
    frames = noise(length, inputs)
    one = layer(outputs, inputs, taps, dilation=dilation, stride=stride, relu=relu)
    dilated = np.zeros((outputs, inputs, (taps - 1) * dilation + 1))
    dilated[..., ::dilation] = one.weights
    expected = one.bias + np.column_stack(
        [
            sum(
                ndimage.correlate1d(column, weights, mode="constant")
                for column, weights in zip(frames.T, output, strict=True)
            )
            for output in dilated
        ]
    )
    expected = np.maximum(expected, 0) if relu else expected
    np.testing.assert_allclose(Network([one])(frames), expected[::stride], atol=1e-5)


def test_a_residual_layer_adds_its_input():
    frames, plain = noise(9, 20), layer(20, 20, 3)
    found = Network([plain._replace(residual=True)])(frames)
    np.testing.assert_array_equal(found, Network([plain])(frames) + frames)


@given(first=st.integers(0, 30), steps=st.integers(1, 20))
def test_a_block_with_its_reach_gives_the_values_of_the_whole(first, steps):
    network, frames = small_network(), noise(240, 5)
    assert (network.stride, network.reach) == (4, 10)
    block = frames[4 * first : 4 * (first + 3 + steps - 1) + network.reach + 1]
    expected = network(frames)[first + 3 :][:steps]
    np.testing.assert_array_equal(network(block)[3:][:steps], expected)


def test_a_saved_network_loads(tmp_path):
    network, frames = small_network(), noise(50, 5)
    network.save(tmp_path / "small.npz")
    loaded = Network.load(tmp_path / "small.npz")
    np.testing.assert_allclose(loaded(frames), network(frames), atol=2e-3)
