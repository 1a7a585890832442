"""The papers' own figures, in percent, to print beside ours."""

#: Bao et al., table I.
FOLDS = {
    "dcase2016": {
        "gmm": (67.2, 68.9, 72.3, 81.9),
        "gmm_hmm": (75.2, 66.2, 68.3, 79.0),
        "dnn": (77.0, 74.6, 71.2, 72.5),
        "dnn_gmm_np": (78.7, 73.0, 71.9, 72.5),
        "dnn_gmm": (80.7, 74.5, 73.5, 73.4),
        "dnn_hmm": (80.2, 73.0, 70.6, 77.3),
    }
}

#: Bao et al., table II, and Bai et al., table 3.
DEVELOPMENT = {
    "dcase2016": {
        "gmm": 72.6,
        "gmm_hmm": 72.2,
        "dnn": 73.8,
        "dnn_gmm_np": 74.0,
        "dnn_gmm": 75.5,
        "dnn_hmm": 75.3,
        "vote": 76.4,
    },
    "dcase2018": {"cnn2018": 59.7, "asm_svm": 53.3, "asm_dnn": 66.1},
}
EVALUATION = {
    "dcase2016": {
        "gmm": 77.2,
        "gmm_hmm": 79.2,
        "dnn": 80.3,
        "dnn_gmm_np": 82.1,
        "dnn_gmm": 83.3,
        "dnn_hmm": 81.8,
        "vote": 83.1,
    }
}

#: Bai et al., tables 1 and 2: asm_dnn on dcase2018, by a setting's value.
SWEEPS: dict[tuple[str, str], dict[float, float]] = {
    ("dcase2018", "asm.states"): {1: 61.6, 2: 66.1, 3: 64.5, 4: 62.7},
    ("dcase2018", "lsa.share"): {1.0: 65.0, 0.9: 65.8, 0.85: 65.7, 0.8: 66.1, 0.75: 65.8},
}

#: What the papers' features were.
FEATURES = {
    "dcase2016": "40 mel bands from 44.1 kHz stereo audio, and trained on left, right and mean",
    "dcase2018": "20 cepstra with deltas from 48 kHz audio, 20 units and a vocabulary of 401",
}

#: As Bao et al. group the scenes in their figure 6.
SCENE_GROUPS = {
    "dcase2016": {
        "outdoor": ("beach", "city_center", "forest_path", "park", "residential_area"),
        "vehicle": ("bus", "car", "train", "tram"),
        "indoor": (
            "cafe/restaurant",
            "grocery_store",
            "home",
            "library",
            "metro_station",
            "office",
        ),
    }
}
