"""PNG and GIF files, judged by their pixels."""

import condyle as cd
import numpy as np
import pytest
from condyle.viewer import View
from PIL import Image, ImageSequence
from viewer_scenes import BLUE, PLAIN, RED, bob_angle, centre, pendulum, where

SIZE = (240, 180)


@pytest.fixture
def png(tmp_path):
    def png(thing, time=None, **options):
        View(thing, **PLAIN | options).save(tmp_path / "view.png", size=SIZE, time=time)
        with Image.open(tmp_path / "view.png") as picture:
            return picture.copy()

    return png


@pytest.fixture(scope="module")
def swing():
    return pendulum().simulate(0.6, 0.01)


def still(*shapes):
    return cd.Skeleton([cd.Body("body", joint=cd.Fixed(), shapes=shapes)])


def test_a_png_shows_the_chosen_moment(png, swing):
    assert png(swing).size == SIZE
    assert bob_angle(png(swing)) == pytest.approx(swing.q[-1, 0], abs=0.03)
    assert bob_angle(png(swing, time=0.3)) == pytest.approx(swing.q[30, 0], abs=0.03)
    assert bob_angle(png(swing.skeleton, q=2.0)) == pytest.approx(2.0, abs=0.03)


def test_render_gives_the_pixels_of_the_png(png, swing):
    assert np.array_equal(View(swing, **PLAIN).render(0.3, SIZE), png(swing, time=0.3))


def test_letters_beyond_ascii_each_have_their_own_shape(swing):
    # The last is in no font, and shows what a missing letter looks like.
    pictures = {View(swing, title=letter).render(size=(90, 30)).tobytes() for letter in "öθ°ж\U0010fffd"}
    assert len(pictures) == 5


def test_earlier_moments_are_faint(png, swing):
    x, y = centre(png(swing, time=0), RED).astype(int)
    assert png(swing).getpixel((x, y)) == (255, 255, 255)
    red, green, _ = png(swing, time=[0, 0.6]).getpixel((x, y))
    assert 150 < green < red - 20


def test_a_gif_plays_at_the_views_speed(swing, tmp_path):
    View(swing, speed=0.5, **PLAIN).save(tmp_path / "swing.gif", size=SIZE, fps=5)
    with Image.open(tmp_path / "swing.gif") as gif:
        frames = [(frame.info["duration"], bob_angle(frame)) for frame in ImageSequence.Iterator(gif)]
        assert gif.convert("RGB").getpixel((0, 0)) == (255, 255, 255)
    durations, angles = zip(*frames, strict=True)
    assert durations == (200,) * 7
    assert angles == pytest.approx(swing.q[::10, 0], abs=0.03)


def test_a_gif_goes_around_what_does_not_move(tmp_path):
    View(pendulum(), **PLAIN).save(tmp_path / "turn.gif", size=SIZE, fps=2)
    with Image.open(tmp_path / "turn.gif") as gif:
        angles = [bob_angle(frame) for frame in ImageSequence.Iterator(gif)]
    assert np.cos(angles) == pytest.approx([1, 1, -1, -1, -1, 1], abs=0.01)


@pytest.mark.parametrize(
    ("gravity", "angle"), [((9.81, 0, 0), np.pi / 2), ((-1, 0, 0), -np.pi / 2), ((0, -9, 0), 0)]
)
def test_up_is_against_gravity(png, gravity, angle):
    assert bob_angle(png(pendulum(gravity=gravity))) == pytest.approx(angle, abs=0.03)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_the_camera_frames_a_scene_of_any_size_and_place(png, scale):
    mask = where(png(still(cd.Sphere(scale, pose=(50 * scale, 0, 0), color=RED))), RED)
    rows = np.flatnonzero(mask.any(axis=1))
    assert 0 < rows[0] < 0.15 * SIZE[1]
    assert 0.85 * SIZE[1] < rows[-1] < SIZE[1] - 1


def test_the_camera_follows_a_body_that_goes_far(png):
    fall = cd.Skeleton([cd.Body("ball", joint=cd.Free(), shapes=[cd.Sphere(0.1, color=RED)])]).simulate(
        2, 0.1
    )
    assert where(png(fall), RED).mean() > 0.3
    assert where(png(fall, follow=False), RED).mean() < 0.01


@pytest.mark.parametrize(
    ("shape", "aspect", "fill"),
    [
        (cd.Sphere(1), 1, np.pi / 4),
        (cd.Box((2, 0.01, 1)), 2, 1),
        (cd.Cylinder(0.5, 3), 1 / 3, 1),
        (cd.Capsule(0.5, 2), 1 / 3, (2 + np.pi / 4) / 3),
        (cd.Mesh([(0, 0, 0), (2, 0, 0), (0, 0, 1)], [(0, 1, 2)], collide=False), 2, 0.5),
    ],
    ids=lambda value: type(value).__name__,
)
def test_each_shape_has_its_outline(tmp_path, shape, aspect, fill):
    # From far away there is hardly any perspective.
    View(still(shape.replace(color=RED)), zoom=0.25, **PLAIN).save(tmp_path / "shape.png", size=(900, 900))
    with Image.open(tmp_path / "shape.png") as picture:
        rows, columns = np.nonzero(where(picture, RED))
    width, height = np.ptp(columns) + 1, np.ptp(rows) + 1
    assert width / height == pytest.approx(aspect, rel=0.04)
    assert len(rows) / (width * height) == pytest.approx(fill, rel=0.04)


def test_a_very_long_chain_can_still_be_seen(png):
    assert (np.asarray(png(cd.examples.chain(400))) < 235).any(axis=(0, 2)).mean() > 0.8


def test_near_things_hide_far_ones_unless_they_are_clear(png):
    far = cd.Sphere(0.5, pose=(0, 3, 0), color=BLUE)
    middle = (SIZE[0] // 2, SIZE[1] // 2)
    assert not where(png(still(cd.Sphere(1, color=RED), far)), BLUE).any()
    red, _, blue = png(still(cd.Sphere(1, color=(*RED, 0.5)), far)).getpixel(middle)
    assert red == pytest.approx(blue, abs=10)
    assert not where(png(still(cd.Sphere(1, color=(*RED, 0)), far)), RED).any()
