# so101_install_python() installs the package's Python module with its data files, and one
# executable for each ros/<name>_node.py in it. A new file needs no change to any CMakeLists.txt.

find_package(ament_cmake_python REQUIRED)

function(so101_install_script name module destination)
  set(script "${CMAKE_CURRENT_BINARY_DIR}/scripts/${name}")
  # `env` finds the active virtual environment. BLAS threads only slow 6 x 6 algebra down.
  file(WRITE "${script}" "#!/usr/bin/env python3
import os

os.environ.setdefault('OPENBLAS_NUM_THREADS', '1')

from ${module} import main

main()
")
  file(CHMOD "${script}" PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS "${script}" DESTINATION "${destination}")
endfunction()

macro(so101_install_python)
  ament_python_install_package(${PROJECT_NAME})
  file(GLOB nodes CONFIGURE_DEPENDS "${PROJECT_NAME}/ros/*_node.py")
  foreach(node ${nodes})
    get_filename_component(name "${node}" NAME_WE)
    so101_install_script(${name} ${PROJECT_NAME}.ros.${name} lib/${PROJECT_NAME})
  endforeach()
endmacro()
