"""Two arms in the namespaces `left` and `right`, simulated unless pair:=NAME."""

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import OpaqueFunction

from so101_bringup.ros.arguments import Arguments
from so101_bringup.ros.launching import AWAY_FROM_THE_ARM, hardware
from so101_bringup.ros.pairing import both_arms


def start(context: LaunchContext) -> list[Action]:
    arms = both_arms(Arguments.as_given(context))
    return [
        action for arm in arms for part in (hardware, *AWAY_FROM_THE_ARM) for action in part(arm)
    ]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*Arguments.declarations(), OpaqueFunction(function=start)])
