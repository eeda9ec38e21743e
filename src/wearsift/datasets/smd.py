"""The Server Machine Dataset's labelled half: 38 metrics of 28 servers, with fault events."""

from pathlib import Path

import numpy as np

from wearsift.datasets.base import Dataset, Source
from wearsift.datasets.download import fetch
from wearsift.datasets.raw import comma_numbers, reading, shortfall

HOME = "https://github.com/NetManAIOps/OmniAnomaly"
ADDRESS = (
    "https://raw.githubusercontent.com/NetManAIOps/OmniAnomaly/"
    "7fb0e0acf89ea49908896bcc9f9e80fcfff6baf4"
)
ROWS = 708_420
WIDTH = 38

# Each machine, with the git blob ids of its readings and of its labels.
_BLOBS = """
1-1 0c48ff71d3d72128731b7045f49a33d9383a969e 2b1063d42ba0fa3db0fd9296e4686cb4bca50260
1-2 86e8b1a03db0aa31edd8b95130fd79ba6693619c 29bdb081f95cf546ba6d499302fbdc4f6137de79
1-3 620621931063671396a635b296b9eed93aa77e9e 2eed09ad2e98125d25f2700918d86796ed22b0c4
1-4 4ce08f550455ae6e6e383f85c8f93246d3f7a789 b1745658b4a2efcd2b3c6af1f260b1a27a5a7ff3
1-5 093b8d44af05b4d3a92ac81bc0e1bda5a8ccca35 2ba2cb279b1a6f813743db93af4f1fe832caf8b2
1-6 345df3517fa084e52c8958709a3cb68ff0f376fb bff3b67fc10d2b7c89c778f746390852b2c24bc8
1-7 f717524daf4167710f1cacf81aeaed43b220fabe 120964780cc40a4c68ff1b68ddb7258094b564e9
1-8 b29fdf6ce95c8ae47cfd8c061fd4bb5a57a8f781 40eea4944b436383e255f2eeb7255fac0f0edac4
2-1 f6d71b1f1595d2333dd963b39e4c54d5812cb7c8 d072491a7f5d4fc5d6854e5d9cb782352834adcf
2-2 45867eb9cff6cf0f434ed9f4b3981dedbe923b16 1cedfe43e4c6e25f6f416b2af78c6a95d0e63b2f
2-3 e6b14abd219100263093255532d8d13db5a53bad 60880105c01c983ef1158f1cf7f4e2feb0607e98
2-4 72895129d2a243d78d64a25fc1a9d1ef6d66e3b2 eb0965c3ff1e5c0168950dc51e5050ffdeb18c32
2-5 774b3bb9e7603a4eb992dafd3a3b30ec07e75b43 18e0cf48f655bc8021f2222c928a411d69c59eae
2-6 a7973287dcd76c15ef068ab63fbb95156559ff11 bcd73d41f984013358d1fbba9ef6dfd0bc74bbf7
2-7 db7058cc2e31c0f456e2b6aa0b0bc206e724e7bc 2384b0bcdd87afa2b3b2d430a29062da66f33c51
2-8 72ebea6c02c13112d10001f91d5e153774d4e766 43edaf5e053c966a0aa520eb7e0d20ba6dabbd30
2-9 853289b07c1067c4ae998592655dd292d644f50d 7e7bf05e3943348231d940b8f1654e147240f921
3-1 936b6ddf1b981f049dca104c135b5e057fa41f7d 46242ec08583cddd5f08dcfe3191cef3f5a88624
3-2 fbedbc03660c4207ad3f52748bf850252b8a8cf8 3bfe413eb37c82db4a823c49da9f35105ada73b6
3-3 d41089fc31be0c609f736a1913f485c807dfc69e ef7b8f1126c1e4d94dfa4f3879f262081b441ddb
3-4 994417b8a350a406452ae0a45bc7ae91f69a0651 71ccfd12e7bc504320f7fbe6cd9974d1df93368d
3-5 b46ef99fb34a08613b2a50412b7242bb6d78e72e d2b038344a723186fcdc788ea67faf1dc5e7e145
3-6 d074b9c2bad837079fc2eda5356a6a4d0ad6dde3 98c30e746dc8b08c4c3883fc84396a2c06f3541b
3-7 4deaedf4f43b736d5fc13f0b4b7d50863a71fdd4 34e2fa46ab80de19e65a02d016fdae28583a0351
3-8 1fc673c2e62c047739db649e88c91efb045b10ca f175565bd6b285e1b3cce05d685280ed166324ad
3-9 b76365fa344c435f64ce54259882186b0b10be72 69f83c4d58b4410473ae9c6904c81e87da669b82
3-10 7191328c304bd94cf16433b6cfa24334752a5a33 accb1de8b01fe9199e428de06ba78382f4a18c0b
3-11 5f51ad22b02c859025936b8dc19cf43755edd238 c027c2f0e38da95ddbd49a0c1d2a49ffc67bc251
"""
MACHINES = {f"machine-{name}": ids for name, *ids in map(str.split, _BLOBS.strip().splitlines())}


def download(folder: Path) -> None:
    for machine, blob_ids in MACHINES.items():
        for name, blob_id in zip(_files(machine), blob_ids, strict=True):
            fetch(f"{ADDRESS}/{name}", folder / name, f"git:{blob_id}")


def load(folder: Path) -> Dataset:
    """The machines that are present, one after another, each in time order."""
    present = [m for m in MACHINES if any((folder / name).exists() for name in _files(m))]
    with reading(folder, HOME):
        if not present:
            raise ValueError("it holds no ServerMachineDataset/test/machine-G-N.txt")
    readings, labels = zip(*(_read(folder, machine) for machine in present), strict=True)
    X = np.concatenate(readings)
    return Dataset(
        X=X,
        columns=[f"metric_{number}" for number in range(1, WIDTH + 1)],
        labels=np.concatenate(labels),
        assets=np.repeat(present, [len(rows) for rows in readings]),
        partial=shortfall(machines=(len(present), len(MACHINES)), rows=(len(X), ROWS)),
    )


def _files(machine: str) -> list[str]:
    return [f"ServerMachineDataset/{part}/{machine}.txt" for part in ("test", "test_label")]


def _read(folder: Path, machine: str) -> tuple[np.ndarray, np.ndarray]:
    readings_file, labels_file = (folder / name for name in _files(machine))
    with reading(readings_file, HOME):
        readings = comma_numbers(readings_file.read_bytes(), WIDTH)
    with reading(labels_file, HOME):
        labels = comma_numbers(labels_file.read_bytes(), 1)[:, 0]
        if len(labels) != len(readings):
            raise ValueError(f"{len(labels)} labels for {len(readings)} rows in {readings_file}")
        if not np.isin(labels, (0, 1)).all():
            raise ValueError("a label is neither 0 nor 1")
    return readings.astype(np.float32), labels.astype(np.int8)  # six decimals fit in float32


SOURCES = {
    "smd": Source(
        load=load,
        task="detection",
        folder="smd",
        download=download,
        swept=True,
        per_asset=True,
        credit=f"Su et al. 2019, MIT licence: {HOME}",
    )
}
