from . import arrays, batch, fitting, joints, model, shapes, simulation

__all__ = ["__version__", "arrays", "batch", "fitting", "joints", "model", "shapes", "simulation"]
__version__: str
