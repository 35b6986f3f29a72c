"""scikit-learn's `cross_validate`, run by a service. Only this package needs scikit-learn."""
