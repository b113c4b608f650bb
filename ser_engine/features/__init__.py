"""Feature sets, built in or a user's, and their cached extraction.

The exports are listed in ``__init__.pyi``. They load lazily, since only one needs scikit-learn.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
