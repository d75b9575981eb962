"""Gymnasium environments. Importing this registers `so101/Reach-v0` and `so101/Lift-v0`."""

from so101_description.extras import import_extra

_gymnasium = import_extra("gymnasium", "gym")
_gymnasium.register("so101/Reach-v0", "so101.gym.tasks:Reach", max_episode_steps=90)
_gymnasium.register("so101/Lift-v0", "so101.gym.tasks:Lift", max_episode_steps=180)
