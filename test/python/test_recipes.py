"""Runs the code of docs/recipes.md, on a checkpoint from Hugging Face.

The emulator is slow, so there the model keeps only its first layers, and the
recipes have fewer tokens. The 4-bit checkpoint is made from the dense one.
"""

import copy
import re
from pathlib import Path

import pytest
from test_backend import calls, fresh_dynamo  # noqa: F401
from test_torch import torch

import splitk

transformers = pytest.importorskip("transformers")

PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
LAYERS_ON_THE_EMULATOR = 2
GROUP = 32


def read_code(section):
    heading = section.partition("\n")[0]
    return heading, "".join(re.findall(r"(?ms)^```python\n(.*?)^```", section))


CODE = dict(map(read_code, PAGE.removeprefix("# ").split("\n## ")))


class Page:
    """The page's variables, after its first lines have run."""

    def __init__(self, device, folder):
        self.device, self.folder, self.names = device, folder, {}
        self.run("Recipes", {NAME: str(folder), "cuda": device})

    def run(self, heading, edits=(), on_emulator=()):
        code = CODE[heading]
        edits = dict(edits) | dict(on_emulator if self.device == "cpu" else ())
        for old, new in edits.items():
            assert code.count(old) == 1, old
            code = code.replace(old, new)
        exec(compile(code, f"recipes.md: {heading}", "exec"), self.names)

    def __getattr__(self, name):
        return self.names[name]


@pytest.fixture(scope="module")
def short_checkpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoint")
    transformers.AutoTokenizer.from_pretrained(NAME).save_pretrained(folder)
    transformers.AutoModelForCausalLM.from_pretrained(
        NAME, num_hidden_layers=LAYERS_ON_THE_EMULATOR
    ).save_pretrained(folder)
    return folder


@pytest.fixture
def page(device, request, monkeypatch):
    torch.manual_seed(0)
    if device == "cpu":
        original = torch.compile

        def compile_for_emulator(*arguments, mode=None, options=None, **keywords):
            # Scalar C++ is quicker to compile.
            options = {"splitk.take_all": True, "cpp.simdlen": 1, **(options or {})}
            return original(*arguments, options=options, **keywords)

        # Neither `generate` nor the backend would bother with a CPU.
        monkeypatch.setattr(torch, "compile", compile_for_emulator)
        monkeypatch.setattr(transformers.CompileConfig, "_compile_all_devices", True)
    yield Page(
        device, request.getfixturevalue("short_checkpoint") if device == "cpu" else NAME
    )
    splitk.forbid_compiles(False)


def save_as_gptq(model, folder):
    """Rounds each weight to nearest, and leaves the rounded ones in the model."""
    from safetensors.torch import save_file

    state = model.state_dict()
    del state["lm_head.weight"]
    shifts = torch.arange(0, 32, 4, dtype=torch.int32, device=model.device)
    for name, layer in model.model.named_modules(prefix="model"):
        if not isinstance(layer, torch.nn.Linear):
            continue
        groups = state.pop(f"{name}.weight").T.unflatten(0, (-1, GROUP))
        scales = groups.abs().amax(1, keepdim=True) / 7
        codes = (groups.float() / scales).round().clamp(-8, 7)
        layer.weight.data = (codes * scales).to(groups).flatten(0, 1).T.contiguous()
        nibbles = (codes.int() + 8).reshape(-1, 8, layer.out_features)
        state[f"{name}.qweight"] = (nibbles << shifts[:, None]).sum(1).int()
        state[f"{name}.scales"] = scales[:, 0]
        # GPTQ stores the zero point 8 as 7.
        zeros = len(scales), layer.out_features // 8
        state[f"{name}.qzeros"] = torch.full(zeros, 0x77777777, dtype=torch.int32)
    config = copy.deepcopy(model.config)
    config.quantization_config = {
        "quant_method": "gptq",
        "bits": 4,
        "group_size": GROUP,
    }
    config.save_pretrained(folder)
    save_file(
        {x: y.contiguous() for x, y in state.items()}, folder / "model.safetensors"
    )


def load_4_bit(page, folder):
    """Returns a stock model with the same weights."""
    save_as_gptq(stock := page.load(), folder)
    page.run("Loading 4-bit weights", {"path/to/gptq-checkpoint": str(folder)})
    return stock


def assert_near(logits, stock):
    """Over all layers, the roundings of bf16 come to about 2%."""
    assert (logits - stock).norm() < 0.04 * stock.norm()


def test_each_recipe_is_run():
    source = Path(__file__).read_text()
    assert [x for x in CODE if f'"{x}"' not in source] == []


@pytest.mark.parametrize("bits", [16, 4])
def test_generating(page, bits, tmp_path, calls):  # noqa: F811
    stock = page.load() if bits == 16 else load_4_bit(page, tmp_path)
    edits = {"**prompt,": "**prompt, output_logits=True, return_dict_in_generate=True,"}
    edits["tokens[0]"] = "tokens.sequences[0]"
    edits |= {"model = load()": ""} if bits == 4 else {}
    page.run("Generating text", edits, on_emulator={"tokens=32": "tokens=4"})
    assert any("@subgraph" in x.source for x in calls)
    assert any("xi32" in x.source for x in calls) == (bits == 4)

    tokens, ours = page.tokens.sequences, torch.cat(page.tokens.logits)
    with torch.no_grad():
        theirs = stock(tokens[:, :-1]).logits[0, -len(ours) :].float()
    assert_near(ours, theirs)
    # Stock picks the same tokens, except that rounding may break a near tie.
    best = theirs.topk(2)
    # The whole model's logits differ by up to 0.4.
    margin = 0.25 if page.device == "cpu" else 1
    is_clear = best.values[:, 0] > best.values[:, 1] + margin
    assert is_clear.sum() >= len(ours) / 4
    assert tokens[0, -len(ours) :][is_clear].equal(best.indices[is_clear, 0])


@pytest.mark.parametrize("bits", [16, 4])
def test_training(page, bits, tmp_path):
    stock = page.load() if bits == 16 else load_4_bit(page, tmp_path)
    page.names.setdefault("model", copy.deepcopy(stock))
    page.run("Training LoRA adapters")
    ids = page.prompt.input_ids
    losses = [page.train(ids) for _ in range(4)]
    assert losses[0] == pytest.approx(stock(ids, labels=ids).loss.item(), rel=0.02)
    assert losses[-1] < losses[0] - 0.1


def test_serving_without_compiles(page, compiles):
    page.run("Serving without compiles", on_emulator={"513": "6"})
    compiles.clear()
    with torch.no_grad():
        ids = page.prompt.input_ids
        ours, theirs = (x(ids).logits.float() for x in (page.model, page.load()))
        assert_near(ours, theirs)
        layer = page.model.model.layers[0].mlp.down_proj
        x = torch.randn(1024, layer.in_features).to(layer.weight)
        for count in range(1, 5):
            assert layer(x[5 - count : 5]).equal(layer(x[:5])[-count:])
        assert not compiles
        with pytest.raises(RuntimeError, match="compiles are forbidden"):
            layer(x)


def test_serving_the_same_bits(page):
    length = 6 if page.device == "cpu" else 64
    fewer = {"range(1, 9)": "range(1, 4)", "64": str(length)}
    page.run("Serving the same bits in any batch", on_emulator=fewer)
    texts = ["Water boils at", "The capital of France is", "One, two,"]
    padding = {"padding": "max_length", "max_length": length, "padding_side": "left"}
    batch = page.tokenizer(texts, return_tensors="pt", **padding).to(page.device)
    ids, mask = batch.input_ids, batch.attention_mask
    with torch.compiler.set_stance("fail_on_recompile"):
        whole = page.score(ids, mask)
        for rows in [1], [2, 0]:
            assert page.score(ids[rows], mask[rows]).equal(whole[rows])
    with torch.no_grad():
        theirs = page.load()(ids, mask, logits_to_keep=1).logits.float()
    assert_near(whole, theirs)
