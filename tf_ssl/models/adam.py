"""Keras's Adam, through TensorFlow's own kernel for the update."""

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("tf_ssl")
class Adam(keras.optimizers.Adam):
    """The same steps, without AMSGrad.

    Keras spells out forty operations for each weight. They are slow to trace, and without XLA
    several of them are separate passes over memory.
    """

    def update_step(
        self, gradient: tf.Tensor, variable: tf.Variable, learning_rate: tf.Tensor
    ) -> None:
        index = self._get_variable_index(variable)
        step = tf.cast(self.iterations.value + 1, variable.dtype)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].handle,
            v=self._velocities[index].handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=tf.cast(learning_rate, variable.dtype),
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )
