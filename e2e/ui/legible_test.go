//go:build e2e

package ui

// lowContrast lists the texts that miss WCAG AA's 4.5 to 1. What is disabled, or dimmed as out of date, is exempt.
const lowContrast = `{
	const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
	const luminance = (colours) => {
		for (const colour of ["white", ...colours]) canvas.fillStyle = colour, canvas.fillRect(0, 0, 1, 1);
		const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(c => c / 255).map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
		return 0.2126 * r + 0.7152 * g + 0.0722 * b;
	};
	const behind = (e) => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
	const known = new Map();
	[...document.querySelectorAll("body *:not(.stale *, :disabled)")]
		.filter(e => e.checkVisibility({opacityProperty: true}) && [...e.childNodes].some(n => n.nodeType === Node.TEXT_NODE && n.data.trim()))
		.flatMap(e => {
			const layers = [...behind(e), getComputedStyle(e).color], key = layers.join();
			if (!known.has(key)) known.set(key, (luminance(layers) + 0.05) / (luminance(layers.slice(0, -1)) + 0.05));
			const ratio = Math.max(known.get(key), 1 / known.get(key));
			return ratio < 4.5 ? [ratio.toFixed(2) + " " + e.textContent.slice(0, 30)] : [];
		}) }`

// hardOnAPhone lists the controls that are too small for a finger, the texts that are cut short, and the bars that have no label.
const hardOnAPhone = `{
	const shown = (selector) => [...document.querySelectorAll(selector)].filter(e => e.checkVisibility());
	const labelled = (cell) => cell.querySelector(".terms")?.checkVisibility() || getComputedStyle(cell, "::before").content !== "none";
	[
		...shown("button, .button, select, input:not([type=checkbox]), nav a").filter(e => Math.min(e.offsetWidth, e.offsetHeight) < 44),
		...shown("td.prose, .clamp").filter(e => e.scrollHeight > e.clientHeight + 1),
		...shown("td.graphic").filter(e => !labelled(e)),
	].map(e => e.outerHTML.slice(0, 100)) }`
