"""How good are your models, and which one should you ship?

The public names are listed in ``__init__.pyi``. Each is imported on first use, so that
``import evalframe`` loads none of Altair, scikit-learn, SciPy or pandera.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
