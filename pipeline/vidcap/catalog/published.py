"""The published data sets, and the two papers' tables, x 100, with the features behind each row.

MAM-RNN: "Multi-level Attention Model Based RNN for Video Captioning", IJCAI 2017.
MA-LSTM: "Learning Multimodal Attention LSTM Networks for Video Captioning", ACM Multimedia 2017.
"""

from dataclasses import dataclass

# Backbones, by the letters of MA-LSTM's tables. vidcap has no flow CNN and no trajectory CNN.
V, G, C, A = "vgg", "googlenet", "c3d", "mfcc"
FLOW_CNN, MOTION_CNN, DETECTORS = "a flow CNN", "a CNN on motion descriptors", "detectors"
B1, B2, B3, B4 = "Bleu_1", "Bleu_2", "Bleu_3", "Bleu_4"


@dataclass(frozen=True)
class DataSize:
    clips: int  # of all splits; the other counts are of the training split
    train_clips: int
    captions: int
    words: int
    distinct_words: int


@dataclass(frozen=True)
class PublishedDataset:
    """What to say about a data set before it is here."""

    annotations: str
    videos: str
    size: DataSize


DATASETS = {
    "msvd": PublishedDataset(
        "AllVideoDescriptions.txt (or the multilingual CSV) with youtube_mapping.txt, which gives "
        "the split; or sents_train_lc_nopunc.txt, sents_val_lc_nopunc.txt and "
        "sents_test_lc_nopunc.txt",
        "YouTubeClips.tar from the University of Texas at Austin's YouTubeClips page, unpacked. "
        "Where the captions say vid1 and the files have YouTube's names, youtube_mapping.txt must "
        "be beside the captions",
        DataSize(1970, 1200, 48_774, 342_912, 9462),
    ),
    "msrvtt": PublishedDataset(
        "train_val_videodatainfo.json and test_videodatainfo.json",
        "video0.mp4 to video9999.mp4, from Microsoft Research's MSR-VTT release",
        DataSize(10_000, 6513, 130_260, 1_207_727, 23_377),
    ),
    "charades": PublishedDataset(
        "Charades_v1_train.csv and Charades_v1_test.csv",
        "those of the Allen Institute for AI's Charades page, named by their ids",
        DataSize(9832, 7569, 10_969, 243_995, 3027),
    ),
    "activitynet": PublishedDataset(
        "train.json, val_1.json and val_2.json",
        "ActivityNet's whole videos, named v_ID or by their YouTube ids",
        DataSize(54_448, 33_726, 33_726, 454_092, 10_279),
    ),
    "youcook2": PublishedDataset(
        "youcookii_annotations_trainval.json",
        "YouCook2's whole videos, named by their YouTube ids",
        DataSize(13_828, 9323, 9323, 81_999, 2204),
    ),
}


@dataclass(frozen=True)
class PublishedRow:
    features: tuple[str, ...]  # backbone families
    figures: tuple[float | None, ...]  # in the order of the table's metrics


@dataclass(frozen=True)
class PublishedTable:
    title: str
    dataset: str
    clips: tuple[int, int]  # in the training and test splits
    metrics: tuple[str, ...]
    rows: dict[str, PublishedRow]


def _row(features: list[str], *figures: float | None) -> PublishedRow:
    return PublishedRow(tuple(features), figures)


TABLES = {
    "mam-rnn-1": PublishedTable(
        "MAM-RNN, Table 1: MSVD",
        "msvd",
        (1200, 670),
        ("CIDEr", B1, B2, B3, B4, "ROUGE_L", "METEOR"),
        {
            "FGM": _row([DETECTORS], None, None, None, None, None, None, 23.9),
            "Mean Pool": _row([V], None, None, None, None, 37.2, None, 28.1),
            "S2VT": _row([V], 48.6, 73.5, 59.3, 48.2, 36.9, 65.2, 28.9),
            "SA": _row([V], 48.1, 74.1, 58.9, 48.2, 36.6, 64.7, 29.4),
            "LSTM-E": _row([V], None, 74.9, 60.9, 50.6, 40.2, None, 29.5),
            "p-RNN": _row([V], None, 77.3, 64.5, 54.6, 44.3, None, 31.1),
            "MAM-RNN": _row([V], 53.9, 80.1, 66.1, 54.7, 41.3, 68.8, 32.2),
        },
    ),
    "mam-rnn-2": PublishedTable(
        "MAM-RNN, Table 2: MSVD with different features",
        "msvd",
        (1200, 670),
        ("METEOR",),
        {
            "Mean Pool (GoogLeNet)": _row([G], 28.7),
            "S2VT (RGB+flow)": _row([V, FLOW_CNN], 29.7),
            "SA (GoogLeNet+C3D)": _row([G, C], 29.6),
            "LSTM-E (C3D)": _row([C], 29.9),
            "p-RNN (C3D)": _row([C], 30.3),
            "MAM-RNN (VGG)": _row([V], 32.2),
            "MAM-RNN (C3D)": _row([C], 32.5),
            "MAM-RNN (GoogLeNet)": _row([G], 32.9),
        },
    ),
    "mam-rnn-3": PublishedTable(
        "MAM-RNN, Table 3: Charades",
        "charades",
        (7569, 1863),
        ("CIDEr", B1, B2, B3, B4, "METEOR"),
        {
            "S2VT": _row([V], 14.0, 49.0, 30.0, 18.0, 11.0, 16.0),
            "SA": _row([V], 18.1, 40.3, 24.7, 15.5, 7.6, 14.3),
            "MAAM": _row([V], 16.7, 50.0, 31.1, 18.8, 11.5, 17.6),
            "MAM-RNN (VGG)": _row([V], 17.7, 53.0, 30.7, 18.5, 13.0, 17.9),
            "MAM-RNN (C3D)": _row([C], 17.4, 50.9, 30.9, 19.8, 13.3, 18.3),
            "MAM-RNN (GoogLeNet)": _row([G], 18.3, 50.6, 31.7, 21.3, 12.7, 19.1),
        },
    ),
    "ma-lstm-1": PublishedTable(
        "MA-LSTM, Table 1: MSVD",
        "msvd",
        (1200, 670),
        (B1, B2, B3, B4, "METEOR", "CIDEr"),
        {
            "LSTM (G)": _row([G], 72.8, 57.8, 46.8, 36.4, 28.6, 48.2),
            "LSTM (V)": _row([V], 75.1, 59.4, 47.6, 36.3, 28.5, 48.1),
            "LSTM (C)": _row([C], 75.2, 60.2, 48.2, 36.4, 29.3, 47.3),
            "LSTM (G+C)": _row([G, C], 78.2, 66.5, 55.1, 42.5, 30.8, 56.9),
            "LSTM-E (V+C)": _row([V, C], 78.8, 66.0, 55.4, 45.3, 31.0, None),
            "S2VT (V+O)": _row([V, FLOW_CNN], None, None, None, None, 29.8, None),
            "SA (G+M)": _row([G, MOTION_CNN], 80.0, 64.7, 52.6, 41.9, 29.6, 51.7),
            "GRU-RCN (G)": _row([G], None, None, None, 43.3, 31.6, 68.0),
            "p-RNN (V+C)": _row([V, C], 81.5, 70.4, 60.4, 49.9, 32.6, 65.8),
            "HRNE (V+C)": _row([V, C], 81.1, 68.6, 57.8, 46.7, 33.9, None),
            "M-LSTM (G+C) basic": _row([G, C], 80.1, 68.1, 58.6, 49.2, 32.6, 67.2),
            "M-LSTM (G+C) child-sum": _row([G, C], 81.2, 69.5, 59.1, 50.3, 32.9, 68.4),
            "MA-LSTM (G+C) basic": _row([G, C], 81.6, 70.3, 60.9, 51.4, 33.4, 69.7),
            "MA-LSTM (G+C) child-sum": _row([G, C], 82.3, 71.1, 61.8, 52.3, 33.6, 70.4),
        },
    ),
    "ma-lstm-2": PublishedTable(
        "MA-LSTM, Table 2: MSR-VTT",
        "msrvtt",
        (6513, 2990),
        (B4, "METEOR", "CIDEr", "ROUGE_L"),
        {
            "LSTM (G)": _row([G], 33.5, 24.2, 34.1, 54.1),
            "LSTM (C)": _row([C], 33.7, 24.4, 34.6, 54.7),
            "LSTM (G+C)": _row([G, C], 34.1, 24.8, 35.5, 55.8),
            "LSTM (G+C+A)": _row([G, C, A], 35.7, 25.6, 38.1, 58.2),
            "LSTM-E (G+C+A)": _row([G, C, A], 36.1, 25.8, 38.5, 58.6),
            "S2VT (G+C+A)": _row([G, C, A], 36.0, 26.0, 39.1, 58.4),
            "SA (G+C+A)": _row([G, C, A], 34.8, 25.1, 36.7, 57.1),
            "M-LSTM (G+C) basic": _row([G, C], 34.9, 25.2, 36.5, 57.0),
            "M-LSTM (G+C) child-sum": _row([G, C], 35.2, 25.5, 37.4, 58.2),
            "MA-LSTM (G+C) basic": _row([G, C], 35.4, 25.8, 38.1, 58.2),
            "MA-LSTM (G+C) child-sum": _row([G, C], 35.8, 26.0, 39.6, 58.6),
            "MA-LSTM (G+C+A) basic": _row([G, C, A], 36.3, 26.3, 40.1, 59.1),
            "MA-LSTM (G+C+A) child-sum": _row([G, C, A], 36.5, 26.5, 41.0, 59.8),
        },
    ),
}
