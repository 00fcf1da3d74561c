"""Random affine distortion of pictures."""

import tensorflow as tf

from tf_ssl.noise import Noise


def warp(pictures: tf.Tensor, strength: float, noise: Noise) -> tf.Tensor:
    """Each picture under its own random affine map, with its edges extended.

    At strength 1, each entry of the linear map moves by up to 0.25, and the centre by up to a
    tenth of the side.
    """
    rows, (height, width, channels) = tf.shape(pictures)[0], pictures.shape[1:]
    ys = tf.range(height, dtype=tf.float32)[:, None] - (height - 1) / 2
    xs = tf.range(width, dtype=tf.float32) - (width - 1) / 2
    corners = []
    for axis, (own, side) in enumerate(((ys, height), (xs, width))):
        by_y, by_x, moved = tf.unstack(noise[axis].uniform((3, rows, 1, 1), -strength, strength))
        source = own + 0.25 * (by_y * ys + by_x * xs) + 0.1 * side * moved + (side - 1) / 2
        source = tf.clip_by_value(source, 0, side - 1.001)  # (rows, height, width)
        corners.append((tf.cast(source, tf.int32), (source - tf.floor(source))[..., None]))
    (top, down), (left, across) = corners
    first = (tf.range(rows)[:, None, None] * height + top) * width + left
    pixels = tf.reshape(pictures, (-1, channels))

    def along(start: tf.Tensor) -> tf.Tensor:
        return (1 - across) * tf.gather(pixels, start) + across * tf.gather(pixels, start + 1)

    return (1 - down) * along(first) + down * along(first + width)
