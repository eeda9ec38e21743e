# micromamba create -f envs/environment.yaml && micromamba activate wearsift && pip install --no-deps .
name: wearsift
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - jinja2>=3.1
  - joblib>=1.4
  - matplotlib-base>=3.9
  - numba>=0.63
  - numpy>=2.0
  - optuna>=4.2
  - pandas>=3
  - pillow>=10
  - plotly>=6
  - pooch>=1.8
  - psutil>=5.9
  - pyarrow>=17
  - pydantic>=2.8
  - pytorch-cpu>=2.6
  - pyyaml>=6
  - rich>=13
  - scikit-learn>=1.6
  - scipy>=1.14
  - seaborn-base>=0.13
  - skops>=0.13
  - pip
  - pip: # conda-forge lacks these, or these versions
      - chardet>=7.8
      - clevercsv>=0.8.5
      - filelock>=4.7
      - polars>=1.30
      - python-calamine>=0.12
      - snakemake>=9.20,<10
      - typer>=0.35
