import ml_dtypes
import numpy as np
import pytest

from mindsieve.models.decoder_files import Unsupported, check_checkpoint, read_checkpoint, read_config
from mindsieve.models.device import start
from tests.support.decoders import THETA, plain_losses, tiny_checkpoint


def scorer(folder, half=False):
    single = start("cpu")
    import mindspore

    from mindsieve.models.decoder_scoring import Scorer

    config = read_config(folder)
    check_checkpoint(folder, config)
    return Scorer(config, read_checkpoint(folder, config), mindspore.float16 if half else single)


@pytest.mark.parametrize(
    ("family", "files", "kind"),
    [("gpt2", 1, np.float32), ("llama", 3, np.float16), ("qwen2", 1, np.float32), ("qwen3", 2, ml_dtypes.bfloat16)],
)
def test_losses_are_those_of_plain_numpy_whatever_the_batch(family, files, kind, tmp_path):
    tensors, rng = tiny_checkpoint(tmp_path, family, files=files, kind=kind), np.random.default_rng(1)
    windows = [rng.integers(0, 257, length) for length in [2, 33, *rng.integers(2, 34, 70)]]
    counted = [int(rng.integers(1, len(window))) for window in windows]
    expected = [plain_losses(tensors, window)[-count:] for window, count in zip(windows, counted, strict=True)]
    model = scorer(tmp_path)
    together = model.losses(windows, counted, [32], 96)
    assert len(together) > 512  # more than a chunk of logits
    np.testing.assert_allclose(together, np.concatenate(expected), atol=2e-4)
    np.testing.assert_array_equal(model.losses(windows[-1:], counted[-1:], [32], 96), together[-counted[-1] :])
    assert len(model.losses([], [], [32], 96)) == 0


def test_llama_3_slows_its_slow_rotations(tmp_path):
    rope = {"factor": 8, "low_freq_factor": 1, "high_freq_factor": 4, "original_max_position_embeddings": 128}
    tiny_checkpoint(tmp_path, "llama", rope_scaling={"rope_type": "llama3"} | rope)
    kind = start("cpu")
    from mindsieve.models.decoder import position_tables

    sines = position_tables(read_config(tmp_path), 2, kind)[2].asnumpy()[1, :3]
    fast, middle, slow = THETA ** (-np.arange(3) / 3)
    blend = (128 * middle / (2 * np.pi) - 1) / 3
    np.testing.assert_allclose(sines, np.sin([fast, middle * (blend + (1 - blend) / 8), slow / 8]), rtol=1e-5)


@pytest.mark.parametrize("family", ["gpt2", "qwen3"])
def test_half_precision_stays_close(family, tmp_path):
    tensors, window = tiny_checkpoint(tmp_path, family), np.random.default_rng(2).integers(0, 257, 65)
    found = scorer(tmp_path, half=True).losses([window], [64], [64], 64)
    assert 0 < abs(found.mean() - plain_losses(tensors, window).mean()) < 0.005


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_the_network_trains_from_random_weights(family, tmp_path):
    start("cpu")
    import mindspore

    from mindsieve.models.decoder import Decoder, random_weights

    tiny_checkpoint(tmp_path, family)
    config, rows = read_config(tmp_path), (np.arange(34, dtype=np.int32) % 5).reshape(2, 17)
    network = Decoder(config, random_weights(config), 16)
    ids, targets = mindspore.Tensor(rows[:, :-1].copy()), mindspore.Tensor(rows[:, 1:].copy())
    step = mindspore.value_and_grad(lambda: network(ids, targets).mean(), None, network.trainable_params())
    losses = []
    for _ in range(8):
        loss, gradients = step()
        losses.append(float(loss))
        for parameter, gradient in zip(network.trainable_params(), gradients, strict=True):
            parameter.set_data(parameter - 0.3 * gradient)
    assert losses[0] == pytest.approx(np.log(257), abs=0.2)
    assert losses[-1] < losses[0] - 1


@pytest.mark.parametrize(
    ("family", "options", "named"),
    [
        ("llama", {"model_type": "mistral"}, "model_type is mistral"),
        ("llama", {"architectures": ["LlamaForSequenceClassification"]}, "LlamaForSequenceClassification"),
        ("llama", {"rope_scaling": {"type": "dynamic", "factor": 32}}, "rope_scaling.*dynamic"),
        ("qwen3", {"rope_parameters": {"rope_type": "yarn"}}, "rope_parameters.*yarn"),
        ("qwen2", {"use_sliding_window": True}, "use_sliding_window"),
        ("qwen2", {"layer_types": ["full_attention", "sliding_attention"]}, "sliding_attention"),
        ("qwen2", {"quantization_config": {"bits": 4}}, "quantization_config"),
        ("qwen2", {"hidden_act": "relu"}, "hidden_act"),
        ("gpt2", {"scale_attn_by_inverse_layer_idx": True}, "scale_attn_by_inverse_layer_idx"),
        ("gpt2", {"n_head": 0}, "cannot be read"),
        ("qwen2", {"model_type": "llama"}, "_proj.bias"),
        ("qwen2", {"num_hidden_layers": 1}, "layers.1"),
        ("qwen2", {"intermediate_size": 8}, "not as config.json says"),
        ("qwen2", {"tie_word_embeddings": False}, "lacks 1 of its tensors, such as head"),
    ],
)
def test_what_the_network_cannot_compute_is_refused_by_name(family, options, named, tmp_path):
    tiny_checkpoint(tmp_path, family, **options)
    with pytest.raises(Unsupported, match=named):
        check_checkpoint(tmp_path, read_config(tmp_path))


def test_a_file_that_is_missing_or_cut_short_is_refused(tmp_path):
    tiny_checkpoint(tmp_path, files=2)
    last = tmp_path / "model-00002-of-00002.safetensors"
    last.write_bytes(last.read_bytes()[:-9])
    with pytest.raises(Unsupported, match=r"00002-of-00002.* cut short"):
        check_checkpoint(tmp_path, read_config(tmp_path))
    last.unlink()
    with pytest.raises(Unsupported, match="is a file missing"):
        check_checkpoint(tmp_path, read_config(tmp_path))
