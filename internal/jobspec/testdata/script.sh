echo "${HOME}"
