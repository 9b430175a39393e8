package account

const homeOfName = `id -P -- "$name" | cut -d: -f9`
