from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from pydantic import Field

from wearsift.detectors.parameters import Trial
from wearsift.detectors.refinement.ae import AE
from wearsift.detectors.refinement.backbone import DenseBackbone
from wearsift.errors import Declined
from wearsift.networks.autoencoder import Exposure, train_compiled

WARM_UP = 2 / 30  # the share of the epochs without marks: the paper's 2 at our 30


class LOE(AE):
    """Latent outlier exposure: each batch's worst rows are trained on as if they were anomalies.

    After Qiu et al. 2022, "Latent outlier exposure for anomaly detection with contaminated
    data". Its use with an autoencoder, with 1/residual as the opposing loss, is ours.
    """

    anomaly_ratio: Annotated[float, Field(ge=0, lt=1)] = 0.1  # the paper's α
    soft: bool = False  # marked rows count half as anomalies and half as normal

    def _backbone(self, width: int, epochs: int) -> DenseBackbone:
        if (self.backbone, self.device) != ("dense", "cpu"):
            raise Declined("LOE relabels inside each batch, so it needs the dense CPU backbone")
        exposure = Exposure(float(self.anomaly_ratio), 0.5 if self.soft else 1.0, WARM_UP)
        optimise = partial(train_compiled, exposure=exposure)
        return replace(self._dense_backbone(width, epochs), optimise=optimise)

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        return super().search_space(trial, width) | {
            "anomaly_ratio": trial.suggest_float("anomaly_ratio", 0.01, 0.3, log=True),
            "soft": trial.suggest_categorical("soft", [False, True]),
        }
