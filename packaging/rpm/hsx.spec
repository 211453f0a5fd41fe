# The files are built and in place already.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
%global _rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm

Name: hsx
Version: @VERSION@
Release: 1
Summary: Debugger for programs that run inside small runtimes
License: MIT
Suggests: clang, lld, python3-debugpy, python3-ipython

%description
hsx builds, runs and debugs programs for the HSX virtual machine, and debugs
Lua and Python, from a prompt, a full screen, an editor, Jupyter or an MCP
client. HSX programs and Lua scripts can run backwards.

%files
/usr/bin/*
/usr/lib/systemd/system/*
/usr/share/bash-completion/completions/*
/usr/share/fish/vendor_completions.d/*
/usr/share/zsh/site-functions/*
%doc /usr/share/doc/hsx
%doc /usr/share/man/man1/*
