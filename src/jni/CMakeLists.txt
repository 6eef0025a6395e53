find_path(JNI_HEADERS jni.h PATHS "/usr/lib/jvm/*/include" REQUIRED)

# It is loaded into other people's JVMs, so it has none of the daemon's libraries.
add_library(heddle-mesos MODULE driver.cpp java.cpp link.cpp natives.cpp)
target_include_directories(heddle-mesos PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(heddle-mesos SYSTEM PRIVATE ${JNI_HEADERS} ${JNI_HEADERS}/linux)
target_link_libraries(heddle-mesos PRIVATE CURL::libcurl Threads::Threads)
set_target_properties(heddle-mesos PROPERTIES CXX_VISIBILITY_PRESET hidden
                                              LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
