"""The SO-101 as data: joints, rigid-body model, arm profile and joint equation."""
