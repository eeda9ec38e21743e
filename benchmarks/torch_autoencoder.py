"""The peer: a tight torch loop that trains one autoencoder at a time."""

import numpy as np
import torch

from wearsift.networks.autoencoder import TrainingPlan


def train_plainly(X: np.ndarray, plans: list[TrainingPlan], batch_size: int, rate: float) -> None:
    """Stands in for the compiled training loop; all else in a method stays as it is."""
    for plan in plans:
        _train_one(torch.from_numpy(X), plan, batch_size, rate)


def _train_one(X: torch.Tensor, plan: TrainingPlan, batch_size: int, rate: float) -> None:
    views = plan.model.named().values()
    weights = [torch.tensor(view, requires_grad=True) for view in views]
    encoder, encoder_bias, decoder, decoder_bias = weights
    optimiser = torch.optim.Adam(weights, rate, fused=True)
    linear, rng = torch.nn.functional.linear, np.random.default_rng(plan.seed)
    row_weights = torch.from_numpy(plan.row_weights)
    for _ in range(plan.epochs):
        order = torch.from_numpy(rng.permutation(plan.rows))
        for rows, x in zip(order.split(batch_size), X[order].split(batch_size), strict=True):
            y = linear(linear(x, encoder, encoder_bias).relu(), decoder, decoder_bias)
            if len(row_weights):
                loss = ((y - x).square().mean(1) * row_weights[rows]).mean()
            else:
                loss = torch.nn.functional.mse_loss(y, x)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    for view, trained in zip(views, weights, strict=True):
        view[...] = trained.detach().numpy()
