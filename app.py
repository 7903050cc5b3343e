"""The dashboard: navigation and the sidebar, around the chosen page."""

from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from pages.parts import preload, warm_up

PARTS = Path(__file__).parent / "pages" / "parts"


def main() -> None:
    try:
        draw()
    finally:  # The page is complete, or its visitor has pressed Stop, moved on or closed the tab.
        warm_up.end()


def draw() -> None:
    # Imported here, so that the server answers the browser while pandas loads.
    from pages.parts import blocks, navigation, sidebar, upload

    # An icon of our own, set first: Streamlit would fetch the page's icon from Google.
    st.set_page_config(page_icon=PARTS / "icon.svg", layout="wide", initial_sidebar_state="auto")
    page = navigation.current_page()
    warm_up.end_unless_for(warm_up.Address(page.url_path, st.query_params.to_dict()))
    st.set_page_config(f"{page.title} · adscore")
    st.logo(PARTS / "logo.svg")
    st.html(PARTS / "style.css")
    st.title(page.title, anchor=False)
    navigation.reserve_menu()
    with st.container():
        sidebar.choose()
        readable = upload.check()
    navigation.draw_menu()
    if readable:
        with blocks.attempt():
            page.run()


app = st.App(
    main, lifespan=warm_up.warm_up, middleware=[Middleware(warm_up.listening), Middleware(preload.preloading)]
)
