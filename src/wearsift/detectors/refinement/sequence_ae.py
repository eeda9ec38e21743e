from typing import Any

from wearsift.detectors.refinement.ae import AE


class LSTMAE(AE):
    """An autoencoder of two LSTMs over each `window` of rows.

    After Malhotra et al. 2016, "LSTM-based encoder-decoder for multi-sensor anomaly detection".
    The narrow code and the score, the window's mean squared error, are ours.
    """

    backbone: Any = "lstm-ae"


class ConvAE(AE):
    """An autoencoder of convolutions in time over each `window` of rows.

    A common baseline with no one source. The layers are ours.
    """

    backbone: Any = "conv-ae"
