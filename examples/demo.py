"""Runs job.yaml on the Wisconsin diagnostic breast cancer table, which scikit-learn ships.

The table is by W. H. Wolberg, W. N. Street and O. L. Mangasarian.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn.datasets import load_breast_cancer

from tenfold_service.cli import app


def main() -> None:
    tumours = load_breast_cancer(as_frame=True)
    table = tumours.data.assign(diagnosis=tumours.target_names[tumours.target])
    with TemporaryDirectory() as folder:
        table.to_csv(data := Path(folder, "tumours.csv"), index=False)
        print("$ tenfold run tumours.csv --job examples/job.yaml\n", flush=True)
        # The empty --url sets aside any TENFOLD_URL.
        app(["run", str(data), "--job", str(Path(__file__).with_name("job.yaml")), "--url", ""])


if __name__ == "__main__":
    main()
