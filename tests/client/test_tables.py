from tenfold_client.frames import frame_of
from tenfold_client.results import tables


def test_a_model_that_a_race_stopped_keeps_a_row_without_a_rank():
    score = {"value": 0.5, "interval": None}
    results = [
        {"model": name, "rank": rank, "stopped_after": folds, "scores": scores, "error": None}
        for name, rank, folds, scores in [
            ("early", None, 1, {}),
            ("late", None, 3, {}),
            ("best", 1, None, {"r2": score}),
        ]
    ]
    rows = tables.result_rows({"request": {"metrics": ["r2"]}, "results": results})
    table = frame_of(rows, tables.RESULT_COLUMNS)
    assert table[["model", "rank", "value", "stopped_after"]].fillna(0).to_numpy().tolist() == [
        ["best", 1, 0.5, 0],
        ["late", 0, 0, 3],
        ["early", 0, 0, 1],
    ]
    assert table["reason"][2] == "Stopped by the race after 1 fold."


def test_a_fold_shows_its_rounds_only_with_early_stopping():
    names = "model", "fold", "n_train", "n_test", "fit_seconds", "train_scores", "chosen_params"
    fold = dict.fromkeys(names) | {"scores": {}}
    assert tables.fold_row(fold | {"rounds": 17})["rounds"] == 17
    assert "rounds" not in tables.fold_row(fold | {"rounds": None})
