"""scikit-learn's `cross_validate` and its kin, run by a service wherever that is exact."""
