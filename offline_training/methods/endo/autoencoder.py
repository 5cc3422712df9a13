"""The stacked denoising autoencoder of Endo et al. (2016), section 4."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import onnx
import torch
from torch import Tensor

from stream_app.engine.compiled import Array

LBFGS_BATCH, LBFGS_STEPS = 500, 8
SGD_BATCH, LEARNING_RATE = 32, 0.4  # on a batch's mean error: the paper's 0.1 for every four examples


class Schedule(NamedTuple):
    """A network's size, and how it is trained."""

    layers: int = 3
    neurons: int = 100
    corruption: float = 0.2  # the share of inputs that are set to zero
    pretraining_batches: int = 8  # for each layer
    epochs: int = 15  # of fine-tuning


class Layer(NamedTuple):
    weight: Tensor  # a row for each neuron
    bias: Tensor


class Network:
    """Sigmoid layers of equal width. All randomness is drawn on the CPU, so a GPU sees the same draws."""

    def __init__(self, inputs: int, schedule: Schedule, seed: int) -> None:
        self.schedule = schedule
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._random = torch.Generator().manual_seed(seed)
        self.layers = [self._random_layer(width) for width in [inputs] + [schedule.neurons] * (schedule.layers - 1)]

    def fit(self, vectors: Array, modes: Array, advance: Callable[[], None] = lambda: None) -> None:
        """Calls `advance` after each layer of pre-training and each epoch of fine-tuning."""
        inputs = clean = self._tensor(vectors)
        with _one_thread():
            for layer in self.layers:
                self._pretrain(layer, clean)
                clean = _forward([layer], clean).detach()
                advance()
            self._fine_tune(inputs, torch.tensor(modes), advance)

    def features(self, vectors: Array) -> Array:
        """The deepest hidden layer."""
        with _one_thread(), torch.no_grad():
            return _forward(self.layers, self._tensor(vectors)).cpu().numpy()

    def arrays(self) -> list[tuple[Array, Array]]:
        """Each hidden layer's weight and bias."""
        return [(weight.numpy(force=True), bias.numpy(force=True)) for weight, bias in self.layers]

    def to_onnx(self) -> bytes:
        """A graph from `pixels` to `deep`, which is what `features` gives."""
        make = onnx.helper
        names = ["pixels", *(f"hidden{i}" for i in range(1, len(self.layers))), "deep"]
        nodes, constants = [], []
        for i, (weight, bias) in enumerate(self.arrays()):
            constants += [onnx.numpy_helper.from_array(weight, f"w{i}"), onnx.numpy_helper.from_array(bias, f"b{i}")]
            nodes.append(make.make_node("Gemm", [names[i], f"w{i}", f"b{i}"], [f"sum{i}"], transB=1))
            nodes.append(make.make_node("Sigmoid", [f"sum{i}"], [names[i + 1]]))
        pixels = make.make_tensor_value_info("pixels", onnx.TensorProto.FLOAT, [None, self.layers[0].weight.shape[1]])
        deep = make.make_tensor_value_info("deep", onnx.TensorProto.FLOAT, [None, self.schedule.neurons])
        graph = make.make_graph(nodes, "network", [pixels], [deep], constants)
        content: bytes = make.make_model_gen_version(
            graph, opset_imports=[make.make_opsetid("", 17)]
        ).SerializeToString()
        return content

    def _pretrain(self, layer: Layer, clean: Tensor) -> None:
        """Teach a layer to undo the corruption of what the layers below it give."""
        decoder_bias = clean.mean(0).requires_grad_()
        for _ in range(self.schedule.pretraining_batches):
            batch = clean[torch.randperm(len(clean), generator=self._random)[:LBFGS_BATCH]]
            kept = torch.rand(batch.shape, generator=self._random) >= self.schedule.corruption
            error = partial(_reconstruction_error, layer, decoder_bias, batch * kept.to(self._device), batch)
            _minimise(error, [*layer, decoder_bias])

    def _fine_tune(self, inputs: Tensor, modes: Tensor, advance: Callable[[], None]) -> None:
        """Add a sigmoid output for each mode, and descend the squared error of the whole network."""
        wanted = torch.nn.functional.one_hot(modes).to(inputs)
        output = self._layer(torch.zeros(wanted.shape[1], self.schedule.neurons), wanted.mean(0).logit(1e-3))
        layers = [*self.layers, output]
        descent = torch.optim.SGD([part for layer in layers for part in layer], LEARNING_RATE)
        for _ in range(self.schedule.epochs):
            for batch in torch.split(torch.randperm(len(inputs), generator=self._random), SGD_BATCH):
                descent.zero_grad()
                torch.autograd.backward(_squared_error(_forward(layers, inputs[batch]), wanted[batch]))
                descent.step()
            advance()

    def _random_layer(self, inputs: int) -> Layer:
        weight = torch.empty(self.schedule.neurons, inputs)
        torch.nn.init.xavier_uniform_(weight, generator=self._random)
        return self._layer(weight, torch.zeros(len(weight)))

    def _layer(self, weight: Tensor, bias: Tensor) -> Layer:
        return Layer(weight.to(self._device).requires_grad_(), bias.to(self._device).requires_grad_())

    def _tensor(self, vectors: Array) -> Tensor:
        return torch.as_tensor(vectors, dtype=torch.float32, device=self._device).flatten(1)


def _forward(layers: Sequence[Layer], values: Tensor) -> Tensor:
    for layer in layers:
        values = torch.nn.functional.linear(values, *layer).sigmoid()
    return values


def _reconstruction_error(layer: Layer, decoder_bias: Tensor, corrupted: Tensor, clean: Tensor) -> Tensor:
    """The decoder's weights are tied to the encoder's. It is linear, since stay times have no upper limit."""
    code = _forward([layer], corrupted) - 0.5  # the bias could absorb this, but L-BFGS would spend steps on it
    return _squared_error(torch.addmm(decoder_bias, code, layer.weight), clean)


def _squared_error(given: Tensor, wanted: Tensor) -> Tensor:
    return torch.nn.functional.mse_loss(given, wanted, reduction="sum") / len(wanted)


def _minimise(error: Callable[[], Tensor], parameters: list[Tensor]) -> None:
    """A few steps of L-BFGS. Its memory of curvature holds for one minibatch only."""
    search = torch.optim.LBFGS(parameters, max_iter=LBFGS_STEPS, line_search_fn="strong_wolfe")

    def evaluate() -> Tensor:
        search.zero_grad()
        value = error()
        torch.autograd.backward(value)
        return value

    search.step(evaluate)  # type: ignore[no-untyped-call]


@contextmanager
def _one_thread() -> Iterator[None]:
    """Sums then add up in one order, so a seed gives one network whatever the number of cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
