from . import arrays, batch, fitting, joints, model, shapes, simulation, trial

__all__ = ["__version__", "arrays", "batch", "fitting", "joints", "model", "shapes", "simulation", "trial"]
__version__: str
