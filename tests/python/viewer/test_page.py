"""The standalone page, in a browser with the network off."""

import dataclasses
import io

import condyle as cd
import numpy as np
import pytest
from chromium import complaints_of, launched
from condyle.viewer import View
from condyle.viewer._raster import render
from joint_zoo import bumpy_control, every_kind
from PIL import Image
from viewer_scenes import BLUE, MARKUP, PLAIN, RED, bob_angle, centre, muscular_arm, pendulum, where

NO_TEXT = ".caption, .notes { display: none }"


@pytest.fixture(scope="module")
def browser():
    with launched() as browser:
        yield browser


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a view's page, and afterwards checks that it neither complained nor asked for another file."""
    context = browser.new_context(offline=True, viewport={"width": 640, "height": 400})
    page = context.new_page()
    complaints, requests = complaints_of(page), []
    page.on("request", lambda request: requests.append(request.url))
    path = tmp_path / "view.html"

    def visit(view):
        view.save(path)
        page.goto(path.as_uri())
        page.wait_for_selector("canvas")
        return page

    yield visit
    context.close()
    assert complaints == []
    assert set(requests) == {path.as_uri()}


def picture(page):
    return Image.open(io.BytesIO(page.locator("canvas").screenshot(style=NO_TEXT))).convert("RGB")


def test_a_trajectory_draws_scrubs_and_plays(visit):
    swing = pendulum().simulate(0.6, 0.01)
    page = visit(View(swing, **PLAIN))
    assert bob_angle(picture(page)) == pytest.approx(0, abs=0.03)

    page.get_by_label("Time").fill("50")
    assert page.locator(".clock").inner_text() == "0.50 s"
    assert bob_angle(picture(page)) == pytest.approx(swing.q[50, 0], abs=0.03)

    page.get_by_label("Time").fill("0")
    page.get_by_label("Speed").select_option("0.25")
    page.get_by_label("Play").click()
    page.locator(".clock", has_not_text="0.0").wait_for()
    page.get_by_label("Pause").click()
    row = int(page.get_by_label("Time").input_value())
    assert bob_angle(picture(page)) == pytest.approx(swing.q[row, 0], abs=0.03)
    assert page.get_by_label("Time").input_value() == str(row)


def test_orbiting_layers_and_reset(visit):
    page = visit(View(pendulum(), **PLAIN))
    before = picture(page)
    page.mouse.move(200, 100)
    page.mouse.down()
    page.mouse.move(260, 100)
    page.mouse.up()
    assert np.abs(centre(picture(page), RED) - centre(before, RED)).max() > 10
    page.get_by_text("Reset view").click()
    assert centre(picture(page), RED) == pytest.approx(centre(before, RED), abs=0.5)
    page.get_by_label("shapes").uncheck()
    assert not where(picture(page), BLUE).any()


def test_names_stay_text(visit):
    page = visit(View(pendulum(MARKUP), title=MARKUP, **PLAIN))
    page.locator("canvas").click(position=dict(zip("xy", centre(picture(page), RED), strict=True)))
    for place in (".name", ".picked", ".caption b"):
        assert page.locator(place).inner_text() == MARKUP
    assert page.title() == MARKUP
    assert page.locator("img").count() == 0


def assert_same_picture(page, scene, frame=0):
    """The browser and the software renderer, which share no drawing code, agree."""
    seen = picture(page)
    expected = Image.fromarray(render(scene, [frame], 2 * seen.width, 2 * seen.height)).reduce(2)
    seen, expected = (np.asarray(image.reduce(4), dtype=int) for image in (seen, expected))
    drawn = (expected < 240).any(axis=-1).sum()
    assert drawn > 200
    differing = int((np.abs(seen - expected).max(axis=-1) > 50).sum())
    assert differing < 0.005 * drawn


def test_sliders_move_bodies_as_the_skeleton_does(visit):
    kinds = every_kind()
    joints = {
        "ball": cd.Ball(),
        "surface": kinds["surface"],
        "lead": cd.Hinge((0, 1, 0)),
        "led": cd.Slider((1, 0, 0)),
    }
    parents = [None, *joints]
    bodies = [
        cd.Body(name, parent, joint=joint, in_parent=(0.2, 0, 0), shapes=[cd.Box((0.5, 0.3, 0.2))])
        for (name, joint), parent in zip(joints.items(), parents, strict=False)
    ]
    skeleton = cd.Skeleton(bodies[::-1], couplings=[cd.Coupling("led", "lead", cd.Polynomial([0, 0.2, 0.3]))])
    view = View(skeleton, zoom=0.7, layers={"floor": False})
    page = visit(view)
    for name, value in {"ball_ry": 0.4, "surface_0": 0.37, "surface_1": 0.61, "lead": 1}.items():
        page.get_by_label(name, exact=True).fill(str(value))
    assert page.get_by_label("led", exact=True).is_disabled()
    q = [0.5, 1, 0.37, 0.61, 0, np.sin(0.2), 0, np.cos(0.2)]
    poses = np.concatenate([np.eye(4)[None], skeleton.body_poses(q)])[None]
    assert_same_picture(page, dataclasses.replace(view._scene, poses=poses))


def test_springs_contacts_and_a_deforming_surface_are_drawn_alike(visit):
    sheet = cd.SplineSurface(bumpy_control((4, 4, 4)), locked=True)
    skeleton = cd.Skeleton(
        [
            cd.Body("rider", joint=sheet, mass=1, inertia=(0.01, 0.01, 0.01), in_parent=(0, 0, 0.5)),
            cd.Body("box", joint=cd.Free(), in_parent=(0.6, 0, 0.1), shapes=[cd.Box((0.3, 0.3, 0.2))]),
        ],
        springs=[cd.Spring("rider", (0, 0, 0), "box", (0, 0, 0.1), stiffness=1)],
        world=[cd.Plane()],
    )
    run = skeleton.simulate(0.5, 0.05, v=np.eye(9)[2])
    view = View(run)
    assert {"springs", "contacts", "paths"} <= view._scene.layers.keys()
    page = visit(view)
    page.get_by_label("Time").fill("7")
    assert_same_picture(page, view._scene, 7)


def test_a_thousand_bodies_take_a_few_draw_calls(visit):
    bodies = [
        cd.Body(
            f"{k}",
            f"{k - 1}" if k else None,
            joint=cd.Ball(),
            mass=1,
            inertia=(1e-3, 1e-3, 1e-4),
            in_parent=(0, 0, -0.1),
        )
        for k in range(1000)
    ]
    page = visit(View(cd.Skeleton(bodies).simulate(0.02, 0.01)))
    page.evaluate("""() => {
        const gl = WebGL2RenderingContext.prototype, draw = gl.drawElementsInstanced;
        window.instances = [];
        gl.drawElementsInstanced = function (...given) { instances.push(given[4]); draw.apply(this, given); };
    }""")
    page.get_by_label("Time").fill("2")
    page.wait_for_function("() => instances.length > 0")
    instances = page.evaluate("instances")
    assert len(instances) <= 6
    assert sum(instances) >= 3000


def test_space_plays_on_a_fresh_page(visit):
    page = visit(View(pendulum().simulate(0.6, 0.01)))
    page.keyboard.press(" ")
    assert page.get_by_label("Pause").count() == 1


def test_follow_finds_the_body_again_and_reset_takes_in_the_motion(visit):
    ball = cd.Skeleton([cd.Body("ball", joint=cd.Free(), shapes=[cd.Sphere(0.1, color=RED)])])
    page = visit(View(ball.simulate(1, 0.1), **PLAIN))
    close = where(picture(page), RED).mean()
    page.get_by_label("follow").uncheck()
    page.get_by_label("Time").fill("10")
    assert not where(picture(page), RED).any()
    page.get_by_text("Reset view").click()
    for row in ("0", "10"):
        page.get_by_label("Time").fill(row)
        assert 0 < where(picture(page), RED).mean() < close / 50
    page.get_by_label("follow").check()
    assert where(picture(page), RED).mean() == pytest.approx(close, rel=0.02)


def four_bar(coupler):
    """A crank of 0.1 m, a coupler and a rocker of 0.3 m, on pivots 0.4 m apart."""
    axis, rod = (0, 1, 0), {"mass": 1, "inertia": (0.01, 0.01, 0.01)}
    bodies = [
        cd.Body("crank", joint=cd.Hinge(axis), **rod),
        cd.Body("coupler", "crank", joint=cd.Hinge(axis), in_parent=(0.1, 0, 0), **rod),
        cd.Body("rocker", joint=cd.Hinge(axis), in_parent=(0.4, 0, 0), **rod),
        cd.Body("flag", joint=cd.Hinge(axis, locked=True), **rod),
    ]
    loop = cd.Loop("coupler", (coupler, 0, 0), "rocker", (0, 0, 0.3), joint=cd.Hinge(axis))
    return cd.Skeleton(bodies, loops=[loop])


@pytest.mark.parametrize(("coupler", "closes"), [(0.35, True), (0.12, False)])
def test_sliders_keep_a_loop_closed_or_say_by_how_much_they_cannot(visit, coupler, closes):
    skeleton = four_bar(coupler)
    page = visit(View(skeleton))
    page.get_by_label("crank").fill("2.4")
    q = [float(page.get_by_label(name, exact=True).input_value()) for name in skeleton.coordinate_names]
    poses = skeleton.body_poses(q)
    gap = np.linalg.norm(poses[1] @ (coupler, 0, 0, 1) - poses[2] @ (0, 0, 0.3, 1))
    least = max(np.hypot(0.4 - 0.1 * np.cos(2.4), 0.1 * np.sin(2.4)) - 0.3 - coupler, 0)
    assert (q[0], gap) == pytest.approx((2.4, least), abs=5e-4)
    warning = page.locator(".warning").inner_text()
    assert warning == "" if closes else float(warning.split()[-2]) == pytest.approx(1000 * gap, abs=0.5)
    assert page.get_by_label("flag").is_disabled()
    assert page.locator(".mark").all_inner_texts() == ["", "", "", "locked"]


def test_an_overlay_moves_with_the_sliders_and_can_be_hidden(visit):
    short = pendulum().replace(bodies=[pendulum().bodies[0].replace(in_child=(0.3, 0, 0))], world=[])
    view = View(pendulum(), overlay=short, zoom=0.5, **PLAIN)
    page = visit(view)
    assert page.locator(".sliders input").count() == 1
    page.get_by_label("arm").fill("1")
    moved = View(pendulum(), q=1, overlay=short, **PLAIN)._scene
    assert_same_picture(page, dataclasses.replace(view._scene, poses=moved.poses))
    page.get_by_label("overlay").uncheck()
    layers = view._scene.layers | {"overlay": False}
    assert_same_picture(page, dataclasses.replace(view._scene, poses=moved.poses, layers=layers))


def test_muscles_follow_the_sliders_and_take_their_colours_from_a_motion(visit):
    arm, q, options = muscular_arm(), [0.3, 1.7], {"zoom": 0.8, **PLAIN}
    view = View(arm, **options)
    page = visit(view)
    for name, value in zip(arm.coordinate_names, q, strict=True):
        page.get_by_label(name, exact=True).fill(str(value))
    assert_same_picture(
        page, dataclasses.replace(View(arm, q=q, **options)._scene, camera=view._scene.camera)
    )

    class Trial:
        def _motion_to_show(self):
            motion = cd.Trajectory(arm, [0, 1], [[0, 0], q], np.zeros((2, 2)))
            return {"trajectory": motion, "activations": np.array([[0, 1, 1], [1, 0, 0.5]])}

    page = visit(view := View(Trial(), **options))
    page.get_by_label("Time").fill("1")
    assert_same_picture(page, view._scene, 1)
