foreach source : ['phased_server.c', 'plugin_runner.cpp', 'process_manager.c']
  executable(source.split('.')[0], source, dependencies: sbx_dep)
endforeach
