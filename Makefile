# The jobs that need Linux, and short names for those of run.py. They need Python 3.11 or later.

PYTHON ?= python3
JAZZY_PYTHON ?= python3.12
LEROBOT_PYTHON ?= python3.12
# Each has its pins in constraints/lerobot-VERSION.txt.
LEROBOT_VERSIONS ?= 0.7.1 0.6.1
WORKERS ?= 2
# What `make test-windows` runs of the ordinary suite.
WINDOWS_SUITE ?= src/so101_description/test \
	$(patsubst %,src/so101_hardware/test/test_%.py,calibration protocol serial_port sockets) \
	$(patsubst %,src/so101_estimation/test/test_%.py,csv_files datasets_and_bags) \
	$(patsubst %,src/so101/test/test_%.py,api bench_command command_line first_day_tools outputs \
		recording released_files session_endings sim_command track)
WINDOWS_CONDA = python=3.12.14 ucrt=10.0.26100.0 vc14_runtime=14.51.36247
# Where colcon's build, install and log folders go.
ROS_WORKSPACE ?= .

export ROS_AUTOMATIC_DISCOVERY_RANGE = LOCALHOST

# An environment of our own must not see a sourced ROS, whose Python may be another one.
ALONE = env -u PYTHONPATH
PYTEST = -m pytest -q -n $(WORKERS) --dist worksteal
# A script, its loop and the arm each need a core in real time, so these run by themselves.
STOP_TESTS = src/so101/test/test_api_stops.py src/so101/test/test_drive_stops.py
HAS_ROS2_CONTROL = ros2 pkg prefix controller_manager >/dev/null 2>&1
WINDOWS = .venv-windows
WINDOWS_PYTEST = windows/wine/run python -m pytest -q -p no:cacheprovider
KERNELS = $(shell grep -rlE --include='*.py' '^from (numba|so101_description\.compiling)' src)

# In a variable, because `call` would split it at its commas.
EXTRAS = planning,camera,gym,test

# $(call environment,FOLDER,PYTHON,PINS,WHAT TO INSTALL)
define environment
	@$(2) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "$(2) is not Python 3.11 or later: set PYTHON (or JAZZY_PYTHON) to one"; exit 1; }
	$(2) -m venv $(1)
	$(ALONE) $(1)/bin/python -m pip install --quiet --constraint $(3) $(4)
endef

.PHONY: setup demo docs lint released test test-page test-contact test-jazzy test-lerobot test-windows \
	build-ros test-ros

setup demo lint released:
	$(PYTHON) run.py $@

.venv-jazzy/.ready: pyproject.toml constraints/jazzy.txt
	$(call environment,.venv-jazzy,$(JAZZY_PYTHON),constraints/jazzy.txt,\
		-e '.[$(EXTRAS)]' 'ros-jazzy-rclpy[fastrtps]' ros-jazzy-common-interfaces)
	touch $@

# uv, because its environments share one copy of PyTorch's 7 GB.
.venv-lerobot-%/.ready: pyproject.toml lerobot_plugin/pyproject.toml constraints/lerobot-%.txt
	@$(LEROBOT_PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 12))' || \
		{ echo "LeRobot needs Python 3.12 or later: set LEROBOT_PYTHON to one"; exit 1; }
	$(call environment,$(@D),$(LEROBOT_PYTHON),constraints/lerobot-$*.txt,uv)
	$(ALONE) $(@D)/bin/uv pip install --quiet --python $(@D) --constraint constraints/lerobot-$*.txt \
		-e . -e lerobot_plugin 'lerobot[accelerate-dep,dataset,hardware]' hypothesis pytest
	touch $@

# Wine 8 lacks a library that `ld` can make, and without a screen needs its null driver for windows.
$(WINDOWS)/.ready: pyproject.toml constraints/windows.txt windows/wine/bcryptprimitives.def
	@for program in wine micromamba ld; do command -v $$program >/dev/null || \
		{ echo "$$program is absent: see docs/reference/systems.md"; exit 1; }; done
	rm -rf $(WINDOWS)
	$(call environment,$(WINDOWS)/uv,$(PYTHON),constraints/windows.txt,uv)
	micromamba create --yes --quiet --prefix $(abspath $(WINDOWS)/python) --platform win-64 \
		--override-channels --channel conda-forge $(WINDOWS_CONDA)
	ld -m i386pep --shared --entry 0 -o $(WINDOWS)/python/bcryptprimitives.dll \
		windows/wine/bcryptprimitives.def
	windows/wine/run winecfg -v win10
	windows/wine/run reg add 'HKCU\Software\Wine\Drivers' /v Graphics /d null /f
	windows/wine/run $(WINDOWS)/python/python.exe -m venv --without-pip $(WINDOWS)/venv
	$(ALONE) $(WINDOWS)/uv/bin/uv pip install --quiet --python $(WINDOWS)/uv --python-platform windows \
		--python-version 3.12 --only-binary :all: --no-binary feetech-servo-sdk \
		--constraint constraints/windows.txt --target $(WINDOWS)/venv/Lib/site-packages \
		--requirement pyproject.toml --extra test
	touch $@

$(WINDOWS)/.compiled: $(WINDOWS)/.ready $(KERNELS)
	rm -rf $(WINDOWS)/numba
	windows/wine/run python -m so101 track examples/wave.csv
	touch $@

docs: setup
	$(ALONE) .venv/bin/python docs/tools/reference.py

test:
	WORKERS=$(WORKERS) $(PYTHON) run.py test
	@if $(HAS_ROS2_CONTROL); then $(MAKE) --no-print-directory test-ros; else \
		echo "The launch tests did NOT run: they need a sourced ROS 2 Jazzy with ros2_control."; fi

test-page:
	$(PYTHON) run.py page

test-contact: setup
	$(ALONE) .venv/bin/python $(PYTEST) -m contact

# The same tests on Jazzy's Python and NumPy, plus those of the nodes on real rclpy (x86-64 Linux).
test-jazzy: setup .venv-jazzy/.ready
	$(ALONE) .venv-jazzy/bin/python $(PYTEST) $(addprefix --ignore=,$(STOP_TESTS))
	$(ALONE) .venv-jazzy/bin/python -m pytest -q $(STOP_TESTS)

# The real LeRobot against `so101 sim`, in real time. Its commands start slowly without bytecode.
test-lerobot: $(LEROBOT_VERSIONS:%=.venv-lerobot-%/.ready)
	for version in $(LEROBOT_VERSIONS); do $(ALONE) -u PYTHONDONTWRITEBYTECODE \
		.venv-lerobot-$$version/bin/python -m pytest -q lerobot_plugin/test $(ARGS) || exit 1; done

# Windows' Python under Wine (x86-64 Linux): against a virtual arm on COM7, then by itself.
test-windows: setup $(WINDOWS)/.compiled
	$(ALONE) .venv/bin/python -m pytest -q windows/test $(ARGS)
	$(WINDOWS_PYTEST) --collect-only -qq
	$(WINDOWS_PYTEST) $(WINDOWS_SUITE)

# These two use the sourced ROS's Python, which needs the packages that docker/install.sh installs.
build-ros:
	@$(HAS_ROS2_CONTROL) || \
		{ echo "ros2_control is absent: source ROS 2 Jazzy first (see docs/guide/10-ros.md)"; exit 1; }
	colcon --log-base $(ROS_WORKSPACE)/log build --base-paths src --symlink-install \
		--build-base $(ROS_WORKSPACE)/build --install-base $(ROS_WORKSPACE)/install \
		--cmake-args --no-warn-unused-cli -DCMAKE_BUILD_TYPE=Release

test-ros: build-ros
	. $(ROS_WORKSPACE)/install/setup.sh && python3 -m pytest -q src/so101_bringup/launch_test $(ARGS)
