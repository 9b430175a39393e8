budget "research" {
  granted = 1000
  spent   = 250
}

budget "reports" {
  granted = 400
  spent   = 400
}
