ptxbind_dep = declare_dependency(include_directories: public_includes)
