# conda env create -f environment.yml && conda activate alsobought && alsobought demo
name: alsobought
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - charset-normalizer>=3.4
  - numba>=0.61
  - numpy>=2.0
  - pandas>=2.2
  - psutil>=6
  - pyarrow>=18
  - python-dateutil>=2.9
  - rich>=13
  - scipy>=1.13.1
  - threadpoolctl>=3.5
  - typer>=0.26
  - pip
  - pip:
      # This brings fastexcel too, since conda-forge's may be too old.
      # `gpu` brings CuPy and CUDA's libraries on Linux and Windows, and nothing on a Mac.
      - --editable .[all,gpu]
