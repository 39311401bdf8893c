ir = declare_dependency(dependencies: base)
