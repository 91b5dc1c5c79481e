"""A protein calibration, moved from a simulated laboratory spectrometer to a field instrument."""

import numpy as np

from domainbridge import AdaptedRegressor, AutoRegressor, DiPLS, SlopeBias, SourceOnly, suggest

WAVELENGTHS = np.arange(1100, 2500, 8)
#: Where protein, water, starch and oil absorb, in nm.
BANDS = np.array([[1510, 2180], [1450, 1940], [1580, 2100], [1720, 2310]])

rng = np.random.default_rng(0)


def scan(count, shift=0.0, gain=1.0, ripple=0.0):
    """The spectra of new grain samples, and their protein in percent."""
    amounts = rng.normal([12, 13, 60, 4], [1.5, 1, 2, 0.5], (count, 4))
    pure = np.exp(-(((WAVELENGTHS - BANDS[..., None] - shift) / 70) ** 2)).sum(axis=1) / 100
    scatter = rng.normal(0, 0.02, (count, 1)) * WAVELENGTHS / 2000
    noise = rng.normal(0, 0.003, (count, len(WAVELENGTHS)))
    return gain * amounts @ pure + scatter + ripple * np.sin(WAVELENGTHS / 90) + noise, amounts[:, 0]


laboratory, protein = scan(120)
field, truth = scan(200, shift=4, gain=0.85, ripple=0.03)

unlabelled = AutoRegressor().fit(laboratory, protein, X_target=field)
sent = np.isin(np.arange(len(field)), suggest(unlabelled, laboratory, protein, X_target=field, rows=10))
assayed = np.where(sent, truth, np.nan)

print("Model                      RMSE  In the 90% interval")
for name, model, labels in [
    ("No transfer", AdaptedRegressor(SourceOnly()), None),
    ("DiPLS", DiPLS(), None),
    ("AutoRegressor", AutoRegressor(), None),
    ("SlopeBias, 10 assays", SlopeBias(), assayed),
    ("AutoRegressor, 10 assays", AutoRegressor(), assayed),
]:
    model.fit(laboratory, protein, X_target=field, y_target=labels)
    errors, (low, high) = model.predict(field) - truth, model.predict_interval(field).T
    inside = (low <= truth) & (truth <= high)
    print(f"{name:25} {np.sqrt(np.mean(errors[~sent] ** 2)):4.2f}%  {inside[~sent].mean():.2f}")
