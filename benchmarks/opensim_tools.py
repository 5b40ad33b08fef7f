"""OpenSim's four tools on a measured trial, from markers to joint reactions, as its users run them."""

import contextlib
import shutil
import warnings
from dataclasses import dataclass
from pathlib import Path

import condyle as cd
import opensim

CUTOFF = 6.0


@dataclass(frozen=True)
class Trial:
    """The files of one public trial, from the folder of measured data."""

    model: str
    folder: str
    scale_setups: tuple[str, ...]
    setup: str
    loads: str

    def prepared(self, data: Path, work: Path) -> tuple[cd.Skeleton, "Tools"]:
        """Copy the trial into `work`, and scale its model there."""
        shutil.copytree(data / self.folder, work, dirs_exist_ok=True, copy_function=shutil.copyfile)
        work.chmod(0o755)
        with warnings.catch_warnings(action="ignore", category=cd.CondyleWarning):
            skeleton = cd.load(data / self.model, meshes=False)
            for setup in self.scale_setups:
                skeleton = cd.scale_model(skeleton, setup=work / setup)
        skeleton.save(work / "scaled.osim", into=data / self.model)
        return skeleton, Tools(work, work / self.setup, work / self.loads)


TRIALS = {
    "gait2392": Trial(
        "osim/gait2392_thelen2003muscle.osim",
        "gait/gait2392",
        ("subject01_Setup_Scale.xml",),
        "subject01_Setup_IK.xml",
        "subject01_walk1_grf.xml",
    ),
    "Rajagopal2016": Trial(
        "osim/Rajagopal2016.osim",
        "gait/rajagopal",
        ("Scale/scale_setup_walk_scaleOnly.xml", "Scale/scale_setup_walk.xml"),
        "IK/ik_setup_walk.xml",
        "ID/grf_walk.xml",
    ),
}


class Tools:
    """Each method runs one tool on `work / "scaled.osim"` over a span of time, and returns the file."""

    def __init__(self, work: Path, setup: Path, loads: Path) -> None:
        opensim.Logger.removeFileSink()
        opensim.Logger.setLevelString("Off")
        self.work, self.setup, self.loads = work, setup, loads

    def _model(self) -> "opensim.Model":
        return opensim.Model(str(self.work / "scaled.osim"))

    def inverse_kinematics(self, span: tuple[float, float]) -> Path:
        tool, model = opensim.InverseKinematicsTool(str(self.setup), False), self._model()
        tool.setModel(model)
        tool.setStartTime(span[0])
        tool.setEndTime(span[1])
        tool.setResultsDir(str(self.work))
        tool.setOutputMotionFileName(str(self.work / "angles.mot"))
        with contextlib.chdir(self.setup.parent):
            tool.run()
        return self.work / "angles.mot"

    def inverse_dynamics(self, angles: Path, span: tuple[float, float]) -> Path:
        tool, model, excluded = opensim.InverseDynamicsTool(), self._model(), opensim.ArrayStr()
        excluded.append("muscles")
        tool.setModel(model)
        tool.setExcludedForces(excluded)
        tool.setStartTime(span[0])
        tool.setEndTime(span[1])
        tool.setOutputGenForceFileName("moments.sto")
        self._feed(tool, angles)
        tool.run()
        return self.work / "moments.sto"

    def static_optimization(self, angles: Path, span: tuple[float, float]) -> Path:
        analysis = opensim.StaticOptimization()
        analysis.setUseMusclePhysiology(True)
        self._analyze(analysis, angles, span)
        return self.work / "trial_StaticOptimization_force.sto"

    def joint_reactions(self, angles: Path, span: tuple[float, float]) -> Path:
        """With the forces of the last static optimisation."""
        analysis, child = opensim.JointReaction(), opensim.ArrayStr()
        child.append("child")
        analysis.setName("JointReaction")
        analysis.setOnBody(child)
        analysis.setInFrame(child)
        analysis.setForcesFileName(str(self.work / "trial_StaticOptimization_force.sto"))
        self._analyze(analysis, angles, span)
        return self.work / "trial_JointReaction_ReactionLoads.sto"

    def _feed(self, tool: "opensim.AnalyzeTool", angles: Path) -> None:
        tool.setCoordinatesFileName(str(angles))
        tool.setLowpassCutoffFrequency(CUTOFF)
        tool.setExternalLoadsFileName(str(self.loads))
        tool.setResultsDir(str(self.work))

    def _analyze(self, analysis: "opensim.Analysis", angles: Path, span: tuple[float, float]) -> None:
        model = self._model()
        state = model.initSystem()
        free = [each for each in model.getCoordinateSet() if not each.isConstrained(state)]
        for name, is_root in [(each.getName(), each.getJoint().numCoordinates() == 6) for each in free]:
            reserve = opensim.CoordinateActuator(name)
            reserve.setName(f"{name}_reserve")
            # Costly residuals would swamp the muscles' part of the cost, and the solver would stop early.
            reserve.setOptimalForce(1000 if is_root else 1)
            model.addForce(reserve)
        model.printToXML(str(self.work / "with_reserves.osim"))
        tool = opensim.AnalyzeTool()
        tool.setName("trial")
        tool.setModelFilename(str(self.work / "with_reserves.osim"))
        tool.setInitialTime(span[0])
        tool.setFinalTime(span[1])
        self._feed(tool, angles)
        analysis.setStartTime(span[0])
        analysis.setEndTime(span[1])
        tool.updAnalysisSet().cloneAndAppend(analysis)
        tool.printToXML(str(self.work / "analyze.xml"))
        opensim.AnalyzeTool(str(self.work / "analyze.xml")).run()
