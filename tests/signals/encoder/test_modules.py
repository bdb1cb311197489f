"""The vectors are those that sentence-transformers defines."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cosimdb import CosimError
from cosimdb.signals.encoder.loader import fetch
from tests.signals.encoder import tiny
from tests.signals.encoder.tiny import WIDTH, token_vectors, write_dense, write_json, write_modules

TOKENS = token_vectors("[CLS] red apple [SEP]")
POOLED = {
    "cls": TOKENS[0],
    "max": TOKENS.max(axis=0),
    "mean": TOKENS.sum(axis=0) / 4,
    "mean_sqrt_len_tokens": TOKENS.sum(axis=0) / 2,
    "weightedmean": [0.1, 0.2, 0.3, 0.4] @ TOKENS,
    "lasttoken": TOKENS[3],
}
PROMPTS = {"prompts": {"query": "query: "}}


def check(model, expected, text="red apple", **settings):
    assert_allclose(fetch(str(model)).configured(**settings).vector(text), expected, atol=1e-5)


@pytest.mark.parametrize("mode", POOLED)
def test_each_pooling_mode(model, mode):
    write_json(model / "1_Pooling/config.json", {"pooling_mode": mode})
    check(model, POOLED[mode])


def test_several_modes_are_joined_in_the_order_given(model):
    write_json(model / "1_Pooling/config.json", {"pooling_mode": ["mean", "cls"]})
    check(model, np.append(POOLED["mean"], POOLED["cls"]))


def test_the_older_flags_are_joined_in_a_fixed_order(model):
    flags = [
        "pooling_mode_lasttoken",
        "pooling_mode_weightedmean_tokens",
        "pooling_mode_mean_sqrt_len_tokens",
        "pooling_mode_mean_tokens",
        "pooling_mode_max_tokens",
        "pooling_mode_cls_token",
    ]
    write_json(model / "1_Pooling/config.json", dict.fromkeys(flags, True))
    check(model, np.concatenate(list(POOLED.values())))


def test_the_prefix_is_pooled_unless_include_prompt_is_false(model):
    write_json(model / "config_sentence_transformers.json", PROMPTS)
    check(model, token_vectors("[CLS] query : red apple [SEP]").mean(axis=0))
    config = {"pooling_mode": ["mean", "weightedmean"], "include_prompt": False}
    write_json(model / "1_Pooling/config.json", config)
    check(model, np.append(TOKENS[1:].mean(axis=0), [4, 5, 6] @ TOKENS[1:] / 15))
    check(model, np.append(POOLED["mean"], POOLED["weightedmean"]), prefix="")


def test_the_settings_overrule_the_files(model):
    write_json(model / "1_Pooling/config.json", {"pooling_mode": "median"})
    write_json(model / "config_sentence_transformers.json", PROMPTS)
    check(model, POOLED["lasttoken"], pooling="last")
    check(model, POOLED["mean"], pooling="mean", prefix="")
    check(model, POOLED["mean"], "apple", pooling="mean", prefix="red")


def test_do_lower_case(model):
    check(model, token_vectors("[CLS] [UNK] apple [SEP]").mean(axis=0), "Red apple")
    write_json(model / "sentence_bert_config.json", {"do_lower_case": True})
    check(model, POOLED["mean"], "Red apple")


def test_the_tokenizer_may_give_the_limit_on_tokens(model):
    write_json(model / "tokenizer_config.json", {"model_max_length": 4})
    check(model, POOLED["mean"], "red apple pear plum")


def test_the_modules_after_the_pooling_are_applied_in_turn(model):
    write_modules(model, "Dense", "Normalize", "Dropout", "Dense")
    first, bias = write_dense(model / "2_Dense", WIDTH, 32)
    linear = {"activation_function": "torch.nn.modules.linear.Identity", "bias": False}
    second, _ = write_dense(model / "5_Dense", 32, 16, **linear)
    hidden = np.tanh(first @ POOLED["mean"] + bias)
    expected = second @ hidden / np.linalg.norm(hidden)
    check(model, expected)
    write_json(model / "config_sentence_transformers.json", {"truncate_dim": 8})
    check(model, expected[:8])


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"activation_function": "torch.nn.Mish"}, "activation, torch.nn.Mish,"),
        ({"use_residual": True}, "Dense module has a residual"),
        ({"module_input_name": "token_embeddings"}, "lists the module Dense"),
    ],
)
def test_a_dense_module_that_cannot_be_followed_is_refused(model, config, message):
    write_modules(model, "Dense")
    write_dense(model / "2_Dense", WIDTH, 16, **config)
    with pytest.raises(CosimError, match=message):
        fetch(str(model))


def test_a_dense_module_must_fit_and_have_its_weights(model):
    write_modules(model, "Dense")
    write_dense(model / "2_Dense", 2 * WIDTH, 16)
    with pytest.raises(CosimError, match="Dense module takes 256 numbers, and is given 128"):
        fetch(str(model)).configured()
    (model / "2_Dense/model.safetensors").unlink()
    with pytest.raises(CosimError, match="has no 2_Dense/model"):
        fetch(str(model))


def test_an_unknown_module_is_refused_by_name(model):
    write_modules(model, "LayerNorm")
    with pytest.raises(CosimError, match="lists the module LayerNorm"):
        fetch(str(model))


def test_a_graph_that_pools_is_taken_to_hold_the_modules_if_its_width_agrees(tmp_path):
    model = tiny.write(tmp_path, pools=True)
    write_modules(model, "Dense")
    write_dense(model / "2_Dense", WIDTH, WIDTH)
    check(model, POOLED["max"])
    write_dense(model / "2_Dense", WIDTH, 16)
    with pytest.raises(CosimError, match="lacks the Dense module"):
        fetch(str(model))


def test_a_graph_that_pools_refuses_what_it_cannot_do(tmp_path):
    model = tiny.write(tmp_path, pools=True)
    write_json(model / "1_Pooling/config.json", {"include_prompt": False})
    with pytest.raises(CosimError, match="encoder_pooling must be auto"):
        fetch(str(model)).configured(pooling="cls")
    with pytest.raises(CosimError, match="include_prompt"):
        fetch(str(model)).configured(prefix="query:")
