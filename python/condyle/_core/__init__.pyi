from . import arrays, fitting, joints, shapes

__all__ = ["__version__", "arrays", "fitting", "joints", "shapes"]
__version__: str
