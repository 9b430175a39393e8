package account

const homeOfName = `getent passwd -- "$name" | cut -d: -f6`
