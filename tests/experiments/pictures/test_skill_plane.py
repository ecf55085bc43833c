import numpy as np
import pytest
from gymnasium import spaces

from invmdp.experiments.pictures.skill_plane import plane_for
from invmdp.skills.features import Feature


def test_the_ids_of_an_oblong_grid_fold_into_that_grid():
    trace = np.array([36, 24, 25, 26, 14, 2, 2, 3])
    plane = plane_for(Feature(spaces.Discrete(48)), trace, [trace])
    assert plane.points(np.array([36, 26, 3])).tolist() == [[0, 3], [2, 2], [3, 0]]


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 3, 1, 2)])
def test_an_image_is_drawn_where_its_moving_part_is(axes):
    images = np.full((5, 6, 8, 3), 90, np.uint8)
    rows, columns = np.array([0, 0, 2, 5, 3]), np.array([0, 7, 3, 1, 6])
    images[np.arange(5), rows, columns] = (255, 0, 0)
    images = images.transpose(axes)
    feature = Feature(spaces.Box(0, 255, images.shape[1:], np.uint8))
    points = plane_for(feature, images, [images]).points(images)
    assert points == pytest.approx(np.column_stack([columns + 0.5, 5.5 - rows]))
