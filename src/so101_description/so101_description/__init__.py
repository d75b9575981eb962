"""The SO-101 as data: joints, rigid-body model, arm profile and joint equation."""

from so101_description import released

released.install()
