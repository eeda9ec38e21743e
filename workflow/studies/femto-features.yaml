# FEMTO from features that are already extracted: one CSV per operating condition, with the columns
# bearing, burst and the 24 features. Name this file after phm.yaml, and it replaces the raw runs.
tables:
  femto-1: {path: data/femto-features/femto-1.csv, asset: bearing, time: burst, group: femto}
  femto-2: {path: data/femto-features/femto-2.csv, asset: bearing, time: burst, group: femto}
  femto-3: {path: data/femto-features/femto-3.csv, asset: bearing, time: burst, group: femto}
