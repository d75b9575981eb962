"""`lerobot-rollout --strategy.type=so101_chunks`: each of a policy's chunks is sent whole."""

import logging
import math
import time
from dataclasses import dataclass, replace

import torch
from lerobot.inference import (
    ExecutionMode,
    RTCInferenceEngine,
    SyncInferenceEngine,
    chunk_inference_context,
    predict_chunk,
)
from lerobot.policies import prepare_observation_for_inference
from lerobot.rollout import BaseStrategy, RolloutContext, RolloutStrategyConfig
from lerobot.utils.constants import OBS_STR
from lerobot.utils.feature_utils import build_dataset_frame, hw_to_dataset_features

from lerobot_robot_so101_control.follower import So101Control
from so101 import So101Error

logger = logging.getLogger(__name__)


@RolloutStrategyConfig.register_subclass("so101_chunks")
@dataclass
class So101ChunksConfig(RolloutStrategyConfig):
    """Like `base`, but the arm sees each chunk coming, and blends it into the last."""


class So101Chunks(BaseStrategy):
    """The arm's loop plays a chunk in its own process, so the next needs no thread to be made in.

    With `--inference.type=rtc` LeRobot makes and joins the chunks, and its queue is the preview.
    """

    def setup(self, ctx: RolloutContext) -> None:
        robot, engine = ctx.hardware.robot_wrapper.inner, ctx.policy.inference
        if not isinstance(robot, So101Control):
            raise So101Error("so101_chunks needs --robot.type=so101_control")
        if robot.config.max_relative_target is not None:
            raise So101Error("max_relative_target cannot hold for a whole chunk; leave it out")
        if ctx.runtime.cfg.interpolation_multiplier != 1:
            raise So101Error("the arm's loop interpolates; leave out --interpolation_multiplier")
        if isinstance(engine, SyncInferenceEngine):
            try:
                self._spec = ctx.policy.policy.chunk_inference_spec()
            except (ValueError, NotImplementedError) as error:
                raise So101Error(f"{error} Run this policy with --strategy.type=base") from None
        elif not isinstance(engine, RTCInferenceEngine):
            raise So101Error("so101_chunks takes --inference.type=sync or rtc")
        self._robot = robot
        super().setup(ctx)

    def run(self, ctx: RolloutContext) -> None:
        engine = ctx.policy.inference
        try:
            if isinstance(engine, RTCInferenceEngine):
                queue, fps = engine.action_queue, ctx.runtime.cfg.fps
                self._robot.upcoming = lambda: (_named(ctx, queue.get_processed_left_over()), fps)
                super().run(ctx)
            else:
                self._plan_ahead(ctx)
        finally:
            self._robot.upcoming = None
            self._robot.drop_chunk()

    def _plan_ahead(self, ctx: RolloutContext) -> None:
        from so101_controllers.targets.streams.chunks import Replanning  # slow to import

        cfg, ended, late = ctx.runtime.cfg, ctx.runtime.shutdown_event, 0
        self._predict(ctx, self._robot.get_observation())  # the first takes much longer
        self.reset_control_state()
        pacing = Replanning(cfg.fps, self._spec.execution_steps)
        ends = time.perf_counter() + (cfg.duration if cfg.duration > 0 else math.inf)
        while not ended.is_set() and (now := time.perf_counter()) < ends:
            observation = self._robot.get_observation()  # which raises if the arm has stopped
            if now < pacing.due:
                self._log_telemetry(observation, None, ctx.runtime)
                ended.wait(min(pacing.due - now, 1.0 / cfg.fps))
                continue
            actions = self._predict(ctx, observation)
            came = time.perf_counter()
            start = pacing.start_of(len(actions), now, came)
            if start is not None and not ended.is_set():
                self._robot.send_action_chunk(actions, cfg.fps, came - start)
            late += start is None
        if late:
            logger.warning(f"{late} chunks came too late, and the arm stopped to wait for the next")

    def _predict(
        self, ctx: RolloutContext, observation: dict[str, object]
    ) -> list[dict[str, float]]:
        policy, robot, device = ctx.policy, self._robot, torch.device(ctx.runtime.cfg.device)
        # LeRobot's own features leave the forces out.
        features = hw_to_dataset_features(robot.observation_features, OBS_STR)
        seen = ctx.processors.robot_observation_processor(observation)
        frame = build_dataset_frame(features, seen, OBS_STR)
        with chunk_inference_context(ExecutionMode.CHUNK):
            batch = prepare_observation_for_inference(
                frame, device, policy.inference.task, robot.robot_type
            )
            chunk = predict_chunk(
                policy.policy,
                policy.postprocessor,
                policy.preprocessor(batch),
                spec=replace(self._spec, execution_steps=self._spec.prediction_steps),
                mode=ExecutionMode.CHUNK,
                canonical_action_dim=len(ctx.data.ordered_action_keys),
                model_action_dim=None,
                device=device,
            )
        process = ctx.processors.robot_action_processor
        return [process((action, observation)) for action in _named(ctx, chunk.canonical_actions)]


def _named(ctx: RolloutContext, rows: torch.Tensor | None) -> list[dict[str, float]]:
    keys = ctx.data.ordered_action_keys
    return [dict(zip(keys, row, strict=True)) for row in ([] if rows is None else rows.tolist())]
