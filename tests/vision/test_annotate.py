import numpy as np

from crowdwatch.vision.annotate import draw_heads, draw_scene, hide_faces


def test_drawing_marks_the_heads_and_leaves_the_original():
    rgb = np.full((200, 300, 3), 90, np.uint8)
    scene = draw_scene(rgb, [[50, 60]], [("gate", [[10, 150], [200, 150], [99, 190]], "critical")])
    assert scene[60, 50].tolist() == [0, 230, 255]
    assert scene[150, 150, 0] > 200
    assert (rgb == 90).all()
    assert np.array_equal(draw_heads(rgb, []), rgb)


def test_no_detail_of_a_face_is_left_whether_or_not_its_head_was_found():
    rgb = np.zeros((540, 960, 3), np.uint8)
    rgb[:, np.arange(960) // 5 % 2 == 0] = 255  # the features of a 30 px face
    assert hide_faces(rgb, []).std() < 5
    rgb[:] = 0
    rgb[:, np.arange(960) // 20 % 2 == 0] = 255  # those of a 120 px face
    assert hide_faces(rgb, [[480, 270]])[240:300, 450:510].std() < 5
