from . import arrays, fitting, joints, model, shapes, simulation

__all__ = ["__version__", "arrays", "fitting", "joints", "model", "shapes", "simulation"]
__version__: str
